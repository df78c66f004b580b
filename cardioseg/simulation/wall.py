"""The inner wall of the outflow tract, the sinuses and the start of the ascending aorta.

Root coordinates: z is the height above the annulus, and angles run anticlockwise from +x, near which the right
sinus lies. The wall is a radius at each angle and height. There are always three `Sinus`, of which a bicuspid root
merges two.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import torch
from scipy.interpolate import PchipInterpolator
from torch import Tensor
from torch.nn import functional as F

from cardioseg.geometry.frame import Array
from cardioseg.simulation.fields import Rng
from cardioseg.tensors import to_tensor

_TABLE_HEIGHT_MM = 64.0


@dataclass(frozen=True)
class Sinus:
    """A sinus, and the U-shaped line on which its cusp hinges. `u` runs from -1 to 1 between its commissures.

    `taper` narrows the sinus towards its top. `ostium` is the `u` and the height at which a coronary artery would
    leave, and `tent_mm` is how far the wall is drawn out there. `nadir` is the `u` of the hinge's lowest point.
    At these fractions, `apexes`, of each commissure's height it meets its neighbour, and they run on upwards together.
    """

    angles: tuple[float, float]
    commissure_heights_mm: tuple[float, float]
    hinge_powers: tuple[float, float]
    depth_mm: float
    belly_power: float
    fullness_power: float
    taper: float
    ostium: tuple[float, float]
    tent_mm: float
    nadir: float = 0.0
    apexes: tuple[float, float] = (1.0, 1.0)

    def angle(self, u: Array) -> Array:
        return self.angles[0] + (u + 1) / 2 * (self.angles[1] - self.angles[0])

    def hinge_height(self, u: Array) -> Array:
        flatness, steepness = self.hinge_powers
        u = (u - self.nadir) / (1 - self.nadir * u)
        tops = np.multiply(self.commissure_heights_mm, self.apexes)
        return np.where(u < 0, *tops) * (1 - (1 - np.abs(u) ** flatness) ** (1 / steepness))

    def bulge(self, angle: Array, height: Array, junction_mm: float) -> Array:
        first, last = self.angles
        u = np.minimum(2 * ((angle - first) % (2 * np.pi)) / (last - first) - 1, 1)
        hinge = self.hinge_height(u)
        rise = ((height - hinge) / (junction_mm + 1.5 - hinge)).clip(0, 1)
        profile = np.sin(np.pi * rise**self.belly_power).clip(0) ** 1.15
        tent = np.exp(-(((u - self.ostium[0]) / 0.4) ** 2) - ((height - self.ostium[1] - 2.5) / 5) ** 2) * (1 - u**2)
        return self.depth_mm * profile * (1 - u**2) ** (
            self.fullness_power + self.taper * rise
        ) + self.tent_mm * tent * np.minimum(4 * rise, 1)


@dataclass(frozen=True)
class Fusion:
    """The cusp at `index` is joined to the next."""

    index: int
    has_raphe: bool

    @property
    def indices(self) -> tuple[int, int]:
        return self.index, (self.index + 1) % 3


@dataclass(frozen=True, eq=False)
class Wall:
    """`profile` has rows of height, mean radius, ovality and the x and y of the section's centre.

    `grooves` is how much there is, up to 1, of the groove between each sinus and the next.
    """

    sinuses: tuple[Sinus, ...]
    profile: Array
    long_axis_angle: float
    flattening: float
    junction_mm: float
    grooves: tuple[float, ...] = (1.0, 1.0, 1.0)
    fusion: Fusion | None = None

    @classmethod
    def random(cls, rng: Rng) -> "Wall":
        """Annuli of 18 to 32 mm; one root in five is dilated, up to sinuses of about 60 mm."""
        uniform = rng.uniform
        radius = float(np.clip(rng.normal(12.2, 1.5), 9, 16))
        dilation = uniform(0.1, 0.5) if rng.random() < 0.2 else 0.0
        top = radius * (uniform(1.2, 1.55) + 0.6 * dilation)
        heights = top * (1 + rng.normal(size=3).clip(-2, 2) * 0.06)
        junction = float(heights.max() + uniform(0.5, 5.5))
        at_commissures = radius * (uniform(1.0, 1.28) + dilation)
        at_junction = at_commissures * uniform(0.98, 1.1)
        ascending = at_junction * uniform(1.02, 1.3)
        oval, flare = uniform(0.02, 0.17), uniform(-0.1, 0.15)
        lean, drift = rng.normal(size=2) * 0.7, rng.normal([-0.5, 0], 1.3)
        profile = np.array([
            (-25, radius * (1.15 + 2 * flare), oval, *(2.5 * drift)),
            (-11, radius * (1.02 + flare), oval + uniform(0, 0.12), *drift),
            (-4.5, radius * (0.98 + flare / 2), oval + uniform(0, 0.07), *(0.3 * drift)),
            (0, radius, oval, 0, 0),
            (top / 2, (radius + at_commissures) / 2 * uniform(0.86, 1.02), oval / 2, *(lean / 2)),
            (min(top, junction + 0.9), at_commissures, oval * uniform(-0.1, 0.3), *lean),
            (junction + 1, at_junction, 0, *lean),
            (junction + uniform(12, 22), ascending, 0, 0, 0),
        ])  # fmt: skip
        angles = np.radians(np.array([-60, 60, 180]) + rng.normal(size=3).clip(-2, 2) * 5)
        angles, heights = np.append(angles, angles[0] + 2 * np.pi), np.append(heights, heights[0])
        depth = radius * (uniform(0.26, 0.6) + dilation * uniform(0, 0.5))
        flatness, steepness, belly, fullness, taper = uniform([1.9, 1.1, 0.55, 0.5, 0], [2.7, 2.0, 0.95, 0.9, 1.1])
        sinuses = tuple(
            Sinus(
                (angles[i], angles[i + 1]),
                (heights[i], heights[i + 1]),
                (flatness, steepness),
                depth * uniform(0.8, 1.2),
                belly * uniform(0.9, 1.1),
                fullness,
                taper,
                (float(np.clip(rng.normal(side, 0.21), -0.55, 0.55)), junction * uniform(lowest, lowest + 0.45)),
                max(uniform(-1, 3), 0) * (i < 2),
            )
            for i, (side, lowest) in enumerate([(-0.1, 0.47), (-0.03, 0.4), (0, 0.4)])
        )
        return cls(sinuses, profile, np.radians(rng.normal(90, 16)), uniform(0, 0.09), junction)

    def lopsided(self, rng: Rng) -> "Wall":
        """The same wall with each nadir off the middle of its sinus, less even commissures and some shallow grooves."""
        turns, lifts = rng.normal(size=3).clip(-2, 2) * np.radians(2.5), 1 + rng.normal(size=3).clip(-2, 2) * 0.06
        apexes = np.minimum(rng.uniform(0.55, 1.15) + rng.normal([0, -0.05, 0], 0.1), 1)
        sinuses = tuple(
            replace(
                sinus,
                apexes=tuple(apexes[[i, (i + 1) % 3]]),
                nadir=float(np.clip(rng.normal(0, 0.14), -0.3, 0.3)),
                angles=tuple(np.add(sinus.angles, turns[[i, (i + 1) % 3]])),
                commissure_heights_mm=tuple(
                    np.minimum(lifts[[i, (i + 1) % 3]] * sinus.commissure_heights_mm, self.junction_mm)
                ),
            )
            for i, sinus in enumerate(self.sinuses)
        )
        return replace(self, sinuses=sinuses, grooves=tuple(np.minimum(rng.uniform(0.5, [1.3, 1.8, 1.8]), 1)))

    def fuller(self, rng: Rng) -> "Wall":
        """The same annulus with deeper sinuses over it, as most real ones have, and a narrower, flatter tract below."""
        profile = self.profile.copy()
        profile[[1, 2, 4], 1] *= rng.uniform([0.85, 0.88, 1], [1, 1, 1.13])
        profile[5:, 1] *= rng.uniform(1, 1.1)
        deeper, reach = rng.uniform(0.95, 1.35), 0.72 * profile[3, 1]
        sinuses = tuple(replace(sinus, depth_mm=min(deeper * sinus.depth_mm, reach)) for sinus in self.sinuses)
        return replace(self, sinuses=sinuses, profile=profile, flattening=rng.uniform(0, 0.13))

    def bicuspid(self, rng: Rng, index: int, *, two_sinus: bool) -> "Wall":
        """The same root with the sinus at `index` joined to the next, over a low raphe or none.

        The third sinus widens to a symmetric (160-180 degrees) or asymmetric (140-160) valve, each in two cases of
        five, or to a very asymmetric one (120-140).
        """
        first, second, third = (self.sinuses[(index + i) % 3] for i in range(3))
        degrees = rng.uniform(168, 180) if two_sinus else rng.choice([120, 140, 140, 160, 160]) + rng.uniform(0, 20)
        middle, half = first.angles[1] + rng.normal() * 0.1, np.pi - np.radians(degrees) / 2
        raphe = middle + (0 if two_sinus else rng.normal() * 0.07)
        top = 0.0 if two_sinus else first.commissure_heights_mm[1] * rng.uniform(0.3, 0.8)
        shift = 0.6 if two_sinus else rng.uniform(0, 0.25)
        (start, _), (_, end) = first.commissure_heights_mm, second.commissure_heights_mm
        joined = (
            replace(first, angles=(middle - half, raphe), commissure_heights_mm=(start, top), nadir=shift),
            replace(second, angles=(raphe, middle + half), commissure_heights_mm=(top, end), nadir=-shift),
            replace(third, angles=(middle + half, middle - half + 2 * np.pi)),
        )
        groove = 0.0 if two_sinus else rng.uniform(0.35, 1)
        sinuses, grooves = zip(
            *((joined[(i - index) % 3], groove if i == index else 1.0) for i in range(3)), strict=True
        )
        return replace(self, sinuses=sinuses, grooves=grooves, fusion=Fusion(index, has_raphe=not two_sinus))

    @property
    def ascending_radius_mm(self) -> float:
        return float(self.profile[-1, 1])

    def radius(self, angle: Array, height: Array) -> Array:
        levels = self.profile[:, 0]
        rows = PchipInterpolator(levels, self.profile[:, 1:])(np.clip(height, levels[0], levels[-1]))
        mean, oval, x, y = np.moveaxis(rows, -1, 0)
        turn = angle - self.long_axis_angle
        base = mean / np.hypot(np.cos(turn) / (1 + oval), np.sin(turn) / (1 - oval))
        # The mitral curtain makes the outflow tract D-shaped, with its flat side towards -x.
        base = base * (1 + self.flattening * np.cos(3 * angle) * np.clip(0.5 - height / 8, 0, 1))
        bulges = sum(share * sinus.bulge(angle, height, self.junction_mm) for share, sinus in self._bulging())
        return base + x * np.cos(angle) + y * np.sin(angle) + bulges

    def _bulging(self) -> list[tuple[float, Sinus]]:
        """Each sinus with its share. A groove is filled by one sinus that spans two."""
        parts = [(self.grooves[i] + self.grooves[i - 1] - 1, sinus) for i, sinus in enumerate(self.sinuses)]
        for groove, first, second in zip(self.grooves, self.sinuses, self.sinuses[1:] + self.sinuses[:1], strict=True):
            if groove < 1:
                angles = first.angles[0], first.angles[1] + second.angles[1] - second.angles[0]
                heights = first.commissure_heights_mm[0], second.commissure_heights_mm[1]
                parts.append((1 - groove, replace(first, angles=angles, commissure_heights_mm=heights, nadir=0.0)))
        return parts

    def point(self, angle: Array, height: Array) -> Array:
        radius = self.radius(angle, height)
        return np.stack(np.broadcast_arrays(radius * np.cos(angle), radius * np.sin(angle), height), axis=-1)

    def hinge(self, sinus: Sinus, u: Array) -> Array:
        upright = 1 - np.where(u < 0, *sinus.apexes)
        curved = (u / (1 - 0.6 * upright)).clip(-1, 1)
        rise = (np.abs(u) - 1 + 0.6 * upright).clip(0) / 0.6 * np.where(u < 0, *sinus.commissure_heights_mm)
        return self.point(sinus.angle(curved), sinus.hinge_height(curved) + rise)

    @cached_property
    def _table(self) -> Tensor:
        angle, height = np.linspace(-np.pi, np.pi, 241), np.linspace(-_TABLE_HEIGHT_MM, _TABLE_HEIGHT_MM, 385)
        radius = self.radius(angle[None], height[:, None])
        by_height, by_angle = np.gradient(radius, height, angle)
        slope = np.sqrt(1 + by_height**2 + (by_angle / radius) ** 2)
        return to_tensor(np.stack([radius, slope]).astype(np.float32))

    def distance(self, points: Tensor) -> Tensor:
        """Signed distance to the wall: true near it, and radial far away."""
        x, y, z = points.reshape(3, -1)
        where = torch.stack([torch.atan2(y, x) / np.pi, z / _TABLE_HEIGHT_MM], dim=-1)[None, None]
        radius, slope = F.grid_sample(self._table[None], where, padding_mode="border", align_corners=True)[0, :, 0]
        radial = (x * x + y * y).sqrt_() - radius
        return (radial / (1 + (slope - 1) / (1 + radial.square() / 4))).view(points.shape[1:])
