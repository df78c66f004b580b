"""The hardware of artificial valves, in root coordinates: stent frames, sewing rings, posts and tilting discs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from cardioseg.simulation.fields import Rng, log_uniform, ramp, sheet, solid
from cardioseg.simulation.wall import Wall

Part = tuple[Tensor, float]
"""The share of each voxel that a part fills, and its attenuation."""


def _wire(distance: Tensor, voxel_mm: float) -> Tensor:
    """A wire of half a millimetre, spread over enough voxels that none of it falls between them."""
    spread = max(0.25, 0.6 * voxel_mm)
    return solid(distance - spread, voxel_mm) * (0.25 / spread) ** 2


@dataclass(frozen=True)
class Prosthesis:
    """A tube of this radius, between these heights, that holds the new leaflets."""

    radius_mm: float
    bottom_mm: float
    top_mm: float
    turn: float
    metal_hu: float

    def seat(self, native: Wall) -> Wall:
        """The tube as a wall without sinuses, on which leaflets can hinge."""
        height = min(self.top_mm, 1.3 * self.radius_mm)
        sinuses = tuple(
            replace(
                sinus,
                angles=(self.turn + i * 2 * np.pi / 3, self.turn + (i + 1) * 2 * np.pi / 3),
                commissure_heights_mm=(height, height),
                depth_mm=0.0,
                tent_mm=0.0,
            )
            for i, sinus in enumerate(native.sinuses)
        )
        profile = np.column_stack([native.profile[:, 0], np.tile([self.radius_mm, 0, 0, 0], (len(native.profile), 1))])
        return Wall(sinuses, profile, 0.0, 0.0, native.junction_mm)

    def parts(self, points: Tensor, voxel_mm: float) -> Iterator[Part]:
        """From the softest to the densest."""
        raise NotImplementedError

    def _cylindrical(self, points: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        x, y, z = points
        return torch.hypot(x, y), torch.atan2(y, x) - self.turn, z

    def _beyond_ends(self, z: Tensor) -> Tensor:
        return torch.maximum(self.bottom_mm - z, z - self.top_mm)

    def _sewing_ring(self, radius: Tensor, z: Tensor, voxel_mm: float) -> Tensor:
        across = (radius - self.radius_mm - 2.5).abs() - 2.5
        return solid(torch.maximum(across, (z - 1).abs() - 2), voxel_mm)


@dataclass(frozen=True)
class Transcatheter(Prosthesis):
    """A lattice of diamonds. A tall one has a waist, and flares into the aorta."""

    cells: int
    pitch_mm: float

    def parts(self, points: Tensor, voxel_mm: float) -> Iterator[Part]:
        radius, angle, z = self._cylindrical(points)
        around, along = angle * self.cells / (2 * np.pi), z / self.pitch_mm
        nearest = torch.minimum(*((phase % 1 - 0.5).abs() for phase in (around + along, around - along)))
        strut = nearest / float(np.hypot(self.cells / (2 * np.pi * self.radius_mm), 1 / self.pitch_mm))
        off_tube = radius - self.radius_mm * (1 + 0.35 * ramp(z, 20, 38))
        yield (
            _wire(torch.hypot(torch.hypot(off_tube, strut), self._beyond_ends(z).clamp(min=0)), voxel_mm),
            self.metal_hu,
        )


@dataclass(frozen=True)
class Stented(Prosthesis):
    """A surgical tissue valve: three cloth-covered posts, edged with wire, on a band. Some have next to no metal."""

    cloth_hu: float
    band_hu: float

    def parts(self, points: Tensor, voxel_mm: float) -> Iterator[Part]:
        radius, angle, z = self._cylindrical(points)
        u = (angle * 3 / np.pi) % 2 - 1
        edge = 1.5 + (self.top_mm - 1.5) * u.abs() ** 2.5
        slope = (self.top_mm - 1.5) * 2.5 * u.abs() ** 1.5 * 3 / (np.pi * self.radius_mm)
        off_tube, above = (radius - self.radius_mm - 0.6).abs(), (z - edge) / (1 + slope.square()).sqrt()
        posts = sheet(off_tube, 1.8, voxel_mm) * solid(torch.maximum(above - 0.8, self._beyond_ends(z)), voxel_mm)
        yield torch.maximum(posts, self._sewing_ring(radius, z, voxel_mm)), self.cloth_hu
        yield sheet(off_tube, 0.5, voxel_mm) * solid((z - 0.5).abs() - 1.2, voxel_mm), self.band_hu
        yield _wire(torch.hypot(torch.hypot(off_tube, above), (z - self.top_mm).clamp(min=0)), voxel_mm), self.metal_hu


@dataclass(frozen=True)
class Mechanical(Prosthesis):
    """Two half discs in a short housing. `tilt` is their angle to its plane."""

    cloth_hu: float
    housing_hu: float
    tilt: float

    def parts(self, points: Tensor, voxel_mm: float) -> Iterator[Part]:
        radius, angle, z = self._cylindrical(points)
        yield self._sewing_ring(radius, z, voxel_mm), self.cloth_hu
        yield (
            sheet((radius - self.radius_mm).abs(), 1.2, voxel_mm) * solid(self._beyond_ends(z), voxel_mm),
            self.housing_hu,
        )
        across, along, up = (radius * angle.cos()).abs() - 2.2, radius * angle.sin(), z - 2
        cos, sin = float(np.cos(self.tilt)), float(np.sin(self.tilt))
        out = across * cos + up * sin + 2.4
        on_disc = torch.maximum(-out, torch.hypot(0.9 * out, along) - self.radius_mm + 0.6)
        yield sheet((up * cos - across * sin).abs(), 0.9, voxel_mm) * solid(on_disc, voxel_mm), self.metal_hu


def random_prosthesis(rng: Rng, annulus_radius_mm: float, *, is_open: bool) -> Prosthesis:
    """Each of the three kinds is as likely."""
    uniform, turn, cloth = rng.uniform, rng.uniform(0, 2 * np.pi), rng.uniform(30, 220)
    inner = annulus_radius_mm * uniform(0.78, 0.92)
    match int(rng.integers(3)):
        case 0:
            bottom = -uniform(1, 6)
            height = uniform(42, 50) if rng.random() < 0.5 else uniform(16, 23)
            radius, metal = annulus_radius_mm * uniform(0.88, 1.0), log_uniform(rng, 5000, 22000)
            return Transcatheter(radius, bottom, bottom + height, turn, metal, int(rng.integers(9, 16)), uniform(7, 13))
        case 1:
            metal, band = (log_uniform(rng, 600, 20000), log_uniform(rng, 600, 9000))
            return Stented(inner, -1.5, inner * uniform(1.1, 1.4), rng.normal(-np.pi / 3, 0.15), metal, cloth, band)
        case _:
            tilt = np.radians(uniform(70, 86) if is_open else uniform(22, 35))
            discs, housing = uniform(1500, 4500), log_uniform(rng, 600, 6000)
            return Mechanical(inner, -uniform(1, 3), uniform(3, 6), turn, discs, cloth, housing, tilt)
