"""Training samples for each stage of the compact cascade: how they are placed, and simulated ones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from cardioseg.anatomy import SOFT_TISSUE_HU, VALVE_TYPES
from cardioseg.geometry.frame import Array, Frame
from cardioseg.geometry.volume import Grid
from cardioseg.networks.presets import Plan
from cardioseg.networks.sampling import AIR_HU, absolute_greys
from cardioseg.simulation.chest import Chest
from cardioseg.simulation.contrast import Contrast
from cardioseg.simulation.fields import Rng, Waves, log_uniform, ramp, random_rotation
from cardioseg.simulation.heart import Heart
from cardioseg.simulation.patient import Patient, Tissues
from cardioseg.simulation.scan import Scan
from cardioseg.simulation.scanner import Scanner
from cardioseg.tensors import to_tensor, transform
from cardioseg.training.samples import Edge, Roots, Sample, any_chest, field_of_view, pick
from cardioseg.valve import views

SEARCHING = ("locator", "coarse")
_USES_OF_A_ROOT = {"locator": 30, "coarse": 8, "root": 6, "fine": 5, "cusps": 6, "types": 2.5}
_ATYPICAL_SHARE = {"locator": 0.3, "coarse": 0.4, "root": 0.3, "fine": 0.36, "cusps": 0.22, "types": 0.55}
_UNUSABLE_SHARE = 0.08
_UNGATED_SHARE = {"locator": 0.5, "coarse": 0.6, "root": 0.4, "fine": 0.45, "cusps": 0.3, "types": 0.5}
_VALVE_BALL_MM = 13.0


def placed(stage: str, plan: Plan, rng: Rng, landmarks: Array) -> Grid:
    """The stage's view, misplaced about as much as the stage before it errs."""
    frame = views.hinge_frame(landmarks)
    if stage in SEARCHING:
        spread = 6 if stage == "coarse" else rng.choice([25, 45, 130], p=[0.45, 0.3, 0.25])
        centre = frame.origin + rng.normal(size=3) * spread * ([0.5, 0.5, 1.2] if spread > 100 else 1)
        return Grid.centred(
            Frame(centre, random_rotation(rng, 6)), plan.shape, plan.spacing_mm * rng.uniform(0.88, 1.12)
        )
    error = rng.uniform(0.3, 0.9 if stage == "cusps" else 1.5)
    axes = frame.axes @ random_rotation(rng, (6 * error, 6 * error, 9 * error))
    centre = frame.origin + rng.normal(size=3) * 1.7 * error
    if stage == "root":
        return views.root_grid(plan, Frame(centre, axes), 0.9 + 0.6 * rng.random() ** 2)
    return views.valve_grid(plan, Frame(centre, axes), views.zoom(landmarks) * np.exp(rng.normal() * 0.065 * error))


def greys(stage: str, rng: Rng, hu: Tensor, lumen_hu: float) -> Tensor:
    """The stage's grey scale, a little off."""
    if stage in SEARCHING:
        return absolute_greys(hu + rng.normal() * 8)
    return views.relative_greys(hu, lumen_hu * rng.normal(1, 0.035))


def heat_indices(plan: Plan, grid: Grid, landmarks: Array) -> Tensor:
    return to_tensor(grid.binned(plan.heat_binning).to_index(landmarks[: plan.landmarks]).astype(np.float32))


def ball(points: Tensor, landmarks: Array) -> Tensor:
    """What the locator takes for the valve."""
    away = transform(points, np.eye(3), -landmarks[:6].mean(axis=0)).square().sum(0).sqrt_()
    return ramp(away, _VALVE_BALL_MM + 2, _VALVE_BALL_MM - 2)


@dataclass
class ValveSamples(Iterator[Sample]):
    """An endless source. `offsets` move the landmarks, in the valve's frame."""

    stage: str
    plan: Plan
    rng: Rng
    hearts: Sequence[Heart]
    chests: Sequence[Chest]
    offsets: Array

    def __post_init__(self) -> None:
        self._roots = Roots(self.rng, _USES_OF_A_ROOT[self.stage], _ATYPICAL_SHARE[self.stage])
        self._searching = self.stage in SEARCHING

    def __next__(self) -> Sample:
        rng, scan = self.rng, self._scan()
        landmarks = scan.landmarks_lps()
        landmarks += self.offsets @ views.hinge_frame(landmarks).axes.T
        grid = placed(self.stage, self.plan, rng, landmarks)
        tissues = scan.tissues(grid)
        points = to_tensor(grid.points())
        shown = field_of_view(rng, points, self._edges(), self.plan.spacing_mm)
        hu = torch.lerp(torch.tensor(AIR_HU), scan.image(rng, grid, self._mottled(tissues.hu, points, scan)), shown)
        image = greys(self.stage, rng, hu, scan.patient.contrast.lumen_hu)
        shares, kind = self._shares(tissues, points, landmarks) * shown, VALVE_TYPES.index(scan.patient.root.valve_type)
        return Sample.of(image[None], shares, heat_indices(self.plan, grid, landmarks), kind)

    def _mottled(self, hu: Tensor, points: Tensor, scan: Scan) -> Tensor:
        """In real scans a moving heart has bright and dark patches, which must not pass for cusps or hardware."""
        if not scan.scanner.sway_mm.any() or self.rng.random() < 0.4:
            return hu
        patches = Waves.random(self.rng, 2, self.rng.uniform(14, 34), count=12)(points)
        strength = self.rng.uniform(0.02, 0.13) * (scan.patient.contrast.lumen_hu - SOFT_TISSUE_HU)
        return hu + strength * patches[0] * (0.5 + 0.6 * patches[1].abs())

    def _scan(self) -> Scan:
        rng = self.rng
        root, heart = next(self._roots), pick(rng, self.hearts)
        chest = any_chest(rng, self.chests if self._searching else (), 0.5)
        # The search must also find an aorta without contrast, to be able to say that this is what is wrong.
        plain = self._searching and rng.random() < (0.25 if self.stage == "locator" else 0.15)
        lumen = rng.choice([rng.uniform(30, 60), rng.uniform(60, 160)]) if plain else 750 - log_uniform(rng, 60, 610)
        if not plain and rng.random() < 0.6:
            lumen = rng.uniform(160, 520)
        contrast = Contrast.random(rng, lumen, cusp_opacity=rng.uniform(0.25, 1) if rng.random() < 0.15 else None)
        contrast = replace(contrast, belly_fading=max(rng.uniform(-0.6, 0.6), 0))
        patient = Patient.random(rng, root, heart, chest, contrast)
        patient = patient.crowded(rng) if rng.random() < 0.5 else patient
        scanner = Scanner.varied(rng, ungated_share=_UNGATED_SHARE[self.stage])
        if self.plan.landmarks and self.stage != "cusps" and rng.random() < _UNUSABLE_SHARE:
            scanner = Scanner.unusable(rng)  # so that the heat maps learn when to spread out
        # Resampling to a coarse grid averages noise away, and noise is kept under a fifth of the contrast.
        noise = min(scanner.noise_hu / max(self.plan.spacing_mm, 1), max(lumen - 40, 60) / 5)
        warp = Waves.random(rng, 3, rng.uniform(45, 90)).plus(Waves.random(rng, 3, 24, count=6), rng.uniform(0, 0.45))
        return Scan(patient, replace(scanner, noise_hu=noise), warp, rng.uniform(0, 1.1))

    def _edges(self) -> list[Edge]:
        if not self._searching:
            return [Edge((0, 0, 1), 0.12, 22, 50)]
        sides = ((1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0)) if self.rng.random() < 0.5 else ()
        return [Edge((0, 0, 1), 0.5, 5, 110), Edge((0, 0, -1), 0.4, 15, 110), *(Edge(s, 0.8, 55, 115) for s in sides)]

    def _shares(self, tissues: Tissues, points: Tensor, landmarks: Array) -> Tensor:
        root = tissues.root[None]
        if self.stage == "root":
            return root
        if not self._searching:
            return torch.cat([(root - tissues.cusps.sum(0)).clamp_(min=0), tissues.cusps])
        heart = torch.cat([tissues.chambers * (1 - root), root])
        if self.stage == "coarse":
            return heart
        valve = ball(points, landmarks)[None]
        return torch.cat([heart * (1 - valve), valve])
