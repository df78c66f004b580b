"""Samples for the network that sees the image and the points of all four chambers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from cardioseg.anatomy import FEWEST_POINTS
from cardioseg.chambers import views
from cardioseg.geometry.frame import Array, Frame
from cardioseg.geometry.masks import border_lps
from cardioseg.geometry.volume import Grid, Volume
from cardioseg.networks.network import Network
from cardioseg.networks.presets import Plan
from cardioseg.networks.sampling import AIR_HU
from cardioseg.simulation.chest import Chest
from cardioseg.simulation.clicks import any_clicks, clicks
from cardioseg.simulation.contrast import Contrast
from cardioseg.simulation.fields import Rng, log_uniform
from cardioseg.simulation.heart import Heart
from cardioseg.simulation.patient import Patient
from cardioseg.simulation.remodelling import Remodelling
from cardioseg.simulation.scan import Scan
from cardioseg.simulation.scanner import Scanner
from cardioseg.tensors import to_array, to_tensor
from cardioseg.training.samples import Edge, Roots, Sample, any_chest, field_of_view, pick

_EDGES = [
    Edge((0, 0, 1), 0.3, 10, 80),
    Edge((0, 0, -1), 0.25, 25, 90),
    *(Edge(side, 0.1, 50, 100) for side in ((1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0))),
]
_NO_POINTS = np.zeros((0, 3))


def placed(plan: Plan, rng: Rng, filled_lps: Array) -> Grid:
    """The view of a heart that fills these points, misplaced about as much as the search errs."""
    error, centre = rng.choice([0.4, 1.0], p=[0.7, 0.3]), filled_lps.mean(axis=0)
    guess = (filled_lps - centre) * np.exp(rng.normal(0.04, 0.1) * error) + rng.normal(centre, 8 * error)
    return views.heart_grid(plan, guess)


@torch.no_grad()
def with_clicks(rng: Rng, hu: Tensor, shares: Tensor, grid: Grid, shape_networks: Sequence[Network]) -> Sample:
    """The sample of an image and its chambers, with points on none, some or all of them."""
    eagerness = rng.choice([0, 0.5, 1], p=[0.45, 0.25, 0.3])
    points = [
        _clicks(rng, border_lps(Volume(share - 0.5, grid))) if rng.random() < eagerness else _NO_POINTS
        for share in to_array(shares)
    ]
    shapes = [
        views.Shape.through(own, network, grid) if len(own) >= FEWEST_POINTS else None
        for own, network in zip(points, shape_networks, strict=True)
    ]
    return Sample.of(views.joint_input(hu, grid, points, shapes), shares)


def _clicks(rng: Rng, border: Array) -> Array:
    if len(border) < 100:
        return _NO_POINTS
    if rng.random() < 0.2:
        return clicks(rng, border, int(rng.integers(1, FEWEST_POINTS)), error_mm=rng.uniform(0, 1.5))
    return any_clicks(rng, border, int(log_uniform(rng, FEWEST_POINTS, rng.choice([24, 150]))))


@dataclass
class JointSamples(Iterator[Sample]):
    """An endless source. `shape_networks` has one network for each chamber."""

    plan: Plan
    rng: Rng
    hearts: Sequence[Heart]
    chests: Sequence[Chest]
    shape_networks: Sequence[Network]

    def __post_init__(self) -> None:
        self._roots = Roots(self.rng, uses=40)

    def __next__(self) -> Sample:
        rng, scan = self.rng, self._scan()
        grid = self._grid(scan)
        tissues, where = scan.tissues(grid), to_tensor(grid.points())
        shown = field_of_view(rng, where, _EDGES, float(grid.spacing[0]))
        hu = torch.lerp(torch.tensor(AIR_HU), scan.image(rng, grid, tissues.hu) + rng.normal() * 8, shown)
        return with_clicks(rng, hu, tissues.cavities * shown, grid, self.shape_networks)

    def _scan(self) -> Scan:
        rng = self.rng
        lumen = rng.uniform(*pick(rng, [(50, 160), (140, 300), (140, 300), (200, 450), (200, 450), (300, 700)]))
        chest, contrast = any_chest(rng, self.chests, 0.3), Contrast.random(rng, lumen)
        patient = Patient.random(rng, next(self._roots), pick(rng, self.hearts), chest, contrast).with_interior(rng)
        scanner = Scanner.varied(rng, ungated_share=0.5)
        # Resampling to the network's grid averages noise away, and blurs by about half a voxel.
        blur, slice_blur = np.hypot(
            [scanner.blur_mm, scanner.slice_blur_mm], rng.uniform(0, 1.1) * self.plan.spacing_mm
        )
        scanner = replace(scanner, noise_hu=scanner.noise_hu / 2, blur_mm=blur, slice_blur_mm=slice_blur)
        return Scan(patient, scanner, Remodelling.random(rng, patient.chamber_centres_lps), 1.0)

    def _grid(self, scan: Scan) -> Grid:
        rough = Grid.centred(Frame(scan.patient.chamber_centres_lps.mean(axis=0), np.eye(3)), (26, 26, 26), 8.5)
        return placed(
            self.plan, self.rng, Volume(to_array(scan.tissues(rough).cavities.sum(0) > 0.2), rough).filled_lps()
        )
