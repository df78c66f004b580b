"""Whole simulated scans, with their exact answers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import erf

from cardioseg.anatomy import (
    CUSPS,
    FUSED,
    LANDMARKS,
    LUMEN,
    PROSTHESIS,
    ROOT_EXTENT_MM,
    SOFT_TISSUE_HU,
    TRICUSPID,
    TWO_SINUS,
    ValveType,
)
from cardioseg.geometry.frame import Array, Frame
from cardioseg.geometry.volume import AXIAL, Grid, Volume
from cardioseg.results import Annulus, Measurement, Provenance, ValveResult
from cardioseg.simulation.chest import ProceduralChest
from cardioseg.simulation.contrast import Contrast
from cardioseg.simulation.heart import Heart
from cardioseg.simulation.patient import Patient
from cardioseg.simulation.root import Root
from cardioseg.simulation.scan import Scan
from cardioseg.simulation.scanner import FWHM, Scanner
from cardioseg.tensors import to_array

_CASE_STREAM = 0  # the first word of every case's seed; training starts with 1, so the two never meet
_LABEL_SPACING_MM = 0.4
_QUALITIES = ("gated", "ungated", "gated", "fair", "gated", "ungated", "unusable")
FIELD_OF_VIEW_MM = (120.0, 120.0, 112.0)


@dataclass(frozen=True, eq=False)
class Case:
    """One simulated patient. Cases cycle through closed, open, closed and calcified, open and calcified.

    Each `exposure` has other noise.
    """

    scan: Scan
    seed: int
    number: int
    spacing_mm: Array
    quality: str = "gated"
    exposure: int = 0

    @classmethod
    def gated(cls, seed: int, number: int, hearts: Sequence[Volume] = (), valve_type: ValveType = TRICUSPID) -> "Case":
        """The case with this number. It uses one of the hearts' label maps, or else a procedural heart."""
        rng = np.random.default_rng([_CASE_STREAM, seed, number])
        root = Root.gated(rng, is_open=bool(number & 1), calcified=bool(number & 2), valve_type=valve_type)
        heart = Heart.from_labels(rng, hearts[number // 4 % len(hearts)]) if hearts else Heart.procedural(rng)
        scanner, lumen_hu = Scanner.gated(rng), rng.uniform(300, 600)
        thickness = np.mean([leaflet.thickness_mm for leaflet in root.leaflets]) or 1.0
        left_by_blur = erf(thickness / 2 / np.sqrt(2) / ((scanner.blur_mm + scanner.slice_blur_mm) / 2 / FWHM))
        opacity = min(rng.uniform(80, 250) / left_by_blur / (lumen_hu - SOFT_TISSUE_HU), 1.0)
        contrast = Contrast.random(rng, lumen_hu, cusp_opacity=opacity)
        patient = Patient.random(rng, root, heart, ProceduralChest.random(rng), contrast)
        pixel = rng.uniform(0.35, 0.6)
        return cls(Scan(patient, scanner), seed, number, np.array([pixel, pixel, rng.uniform(0.5, 0.75)]))

    @classmethod
    def mixed(cls, seed: int, number: int, hearts: Sequence[Volume] = ()) -> "Case":
        """Any valve on any scan. Types change every fourth case, and qualities with each."""
        rng = np.random.default_rng([_CASE_STREAM, seed, number, 4])
        fused = FUSED[rng.choice(3, p=[0.75, 0.05, 0.2])]
        types = (TRICUSPID, fused, TRICUSPID, PROSTHESIS, TRICUSPID, fused, TRICUSPID, TWO_SINUS, PROSTHESIS)
        case, quality = cls.gated(seed, number, hearts, types[number // 4 % len(types)]), _QUALITIES[number % 7]
        if quality == "gated":
            return case
        if quality == "unusable":
            scanner, lumen_hu = Scanner.unusable(rng), rng.uniform(160, 300)
        else:
            scanner, lumen_hu = Scanner.varied(rng, ungated_share=quality == "ungated"), rng.uniform(200, 600)
        patient = replace(case.scan.patient, contrast=Contrast.random(rng, lumen_hu))
        pixel = max(scanner.blur_mm * rng.uniform(0.4, 0.55), 0.45)
        spacing = np.array([pixel, pixel, max(scanner.slice_blur_mm * rng.uniform(0.6, 1), 0.5)])
        return cls(Scan(patient, scanner), seed, number, spacing, quality)

    def rng(self, purpose: int) -> np.random.Generator:
        """Draws of this case that leave all its others as they are."""
        return np.random.default_rng([_CASE_STREAM, self.seed, self.number, purpose])

    def ct_grid(self, field_of_view_mm: tuple[float, float, float] = FIELD_OF_VIEW_MM) -> Grid:
        """Axial slices around the heart, with the valve somewhat off centre."""
        centre = self.rng(1).uniform([-12, -12, 2], [8, 12, 14])
        sides = (np.array(field_of_view_mm) / self.spacing_mm / 8).round().astype(int) * 8
        return Grid.centred(Frame(centre, AXIAL), tuple(sides[::-1].tolist()), self.spacing_mm[::-1])

    def ct(self, grid: Grid) -> Volume:
        hu = self.scan.image(self.rng(2 + 10 * self.exposure), grid, self.scan.attenuation(grid))
        return Volume(to_array(hu.round_().clamp_(-1024, 3071).short()), grid)

    def labels(self, grid: Grid) -> Volume:
        """The exact label at each voxel's centre."""
        tissues = self.scan.tissues(grid, voxel_mm=1e-3)
        height = self.scan.patient.root_frame.height(np.moveaxis(grid.points(), 0, -1))
        root = (to_array(tissues.root) > 0.5) & (height >= ROOT_EXTENT_MM[0]) & (height <= ROOT_EXTENT_MM[1])
        labels = root.astype(np.uint8) * np.uint8(LUMEN.label)
        for cusp, share in zip(CUSPS, to_array(tissues.cusps), strict=True):
            labels[share > 0.5] = cusp.label
        return Volume(labels, grid)

    def _label_grid(self) -> Grid:
        """An axial grid that just holds the root."""
        rough = self.labels(Grid.centred(self.scan.patient.root_frame, (56, 56, 48), 2.0))
        box = Grid.around(rough.filled_lps(), AXIAL, 1.0, margin_mm=3.5)
        sides = np.ceil(np.array(box.shape) / _LABEL_SPACING_MM).astype(int)
        return Grid.centred(Frame(box.corners().mean(axis=0), AXIAL), tuple(sides.tolist()), _LABEL_SPACING_MM)

    def truth(self, ct_grid: Grid | None = None) -> ValveResult:
        """The exact labels and landmarks, and the measurements of the surfaces that they were drawn from."""
        root, labels = self.scan.patient.root, self.labels(self._label_grid())
        if ct_grid is not None:
            labels.array[~ct_grid.contains(np.moveaxis(labels.grid.points(), 0, -1))] = 0
        landmarks = dict(zip(LANDMARKS, self.scan.landmarks_lps(), strict=True))
        nadirs = np.array([root.landmarks[cusp.nadir] for cusp in CUSPS])
        settings = {"seed": str(self.seed), "case": str(self.number), "quality": self.quality}
        return ValveResult(
            Provenance("simulate", settings=settings),
            {key: Measurement(value) for key, value in root.true_measurements().items()},
            labels=labels,
            ct_grid=ct_grid,
            landmarks_lps=landmarks,
            annulus=Annulus(self.scan.in_image(root.ring(nadirs)[:-1:30])),
            found_type=root.valve_type,
        )
