"""Valves in a straight tube, whose measurements follow from school geometry. They share no code with the simulator."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from cardioseg.geometry.volume import Grid, Volume
from cardioseg.measure.catalogue import PAPER_KINDS

THIRD = 2 * np.pi / 3
CUSP_KEYS = ("rcc", "lcc", "ncc")


@dataclass(frozen=True)
class TubeValve:
    """An open cusp is the plane through its nadir and commissures. A closed one is made of straight lines from a
    parabolic hinge to the point on the axis where all three meet."""

    is_open: bool = False
    radius: float = 13.0
    top: float = 16.0
    meeting: float = 9.0
    thickness: float = 1.3
    turn: tuple = (0.0, 0.0, 0.0)
    shift: tuple = (0.0, 0.0, 0.0)

    @classmethod
    def random(cls, rng, *, is_open):
        radius = rng.uniform(10, 16)
        top = radius * rng.uniform(1.1, 1.5)
        turn = tuple(Rotation.from_quat(rng.normal(size=4)).as_rotvec())
        return cls(
            is_open,
            radius,
            top,
            top * rng.uniform(0.45, 0.7),
            rng.uniform(1, 1.6),
            turn,
            tuple(rng.normal(size=3) * 100),
        )

    def place(self, points):
        return Rotation.from_rotvec(self.turn).apply(points) + self.shift

    def on_wall(self, angle, height):
        return np.stack([self.radius * np.cos(angle), self.radius * np.sin(angle), height + 0 * angle], axis=-1)

    def landmarks(self):
        where = {
            "nadir_rcc": (0, 0), "nadir_lcc": (1, 0), "nadir_ncc": (2, 0),
            "commissure_rl": (0.5, self.top), "commissure_rn": (2.5, self.top), "commissure_ln": (1.5, self.top),
            "ostium_r": (0, 15), "ostium_l": (1, 12),
        }  # fmt: skip
        return {name: self.place(self.on_wall(thirds * THIRD, height)) for name, (thirds, height) in where.items()}

    def labels(self, spacing=(0.4, 0.4, 0.4)):
        spacing, reach = np.array(spacing), np.hypot(self.radius, self.top / 2 + 4) + 1
        shape = tuple(int(side) for side in 2 * reach / spacing)
        grid = Grid(shape, self.place([0, 0, self.top / 2]) - reach, np.diag(spacing))
        points = np.indices(shape).reshape(3, -1).T * spacing + grid.origin
        x, y, z = Rotation.from_rotvec(self.turn).inv().apply(points - self.shift).T
        rho = np.hypot(x, y) / self.radius
        sector = np.round(np.arctan2(y, x) / THIRD)
        angle = np.arctan2(y, x) - sector * THIRD
        if self.is_open:
            inward, slant = self.radius * (1 - rho * np.cos(angle)), np.hypot(self.radius / 2, self.top)
            gap = (inward * self.top - z * self.radius / 2) / slant
            gap[(inward * self.radius / 2 + z * self.top) / slant > slant] = np.inf
        else:
            rise = self.top * (2 * angle / THIRD) ** 2 - self.meeting
            gap = (z - self.meeting - rho * rise) / np.sqrt(
                1 + (rise**2 + (8 * self.top * angle / THIRD**2) ** 2) / self.radius**2
            )
        labels = np.where(np.abs(gap) < self.thickness / 2, 2 + sector % 3, 1) * (
            (rho < 1) & (z > -4) & (z < self.top + 4)
        )
        return Volume(labels.astype(np.uint8).reshape(shape), grid)

    def answers(self):
        angle, chord = np.linspace(-THIRD / 2, THIRD / 2, 2001), self.radius * np.sqrt(3)
        if self.is_open:
            hinge = self.on_wall(angle, 2 * self.top * (1 - np.cos(angle)))
            effective, geometric, margin = self.top, np.hypot(self.radius / 2, self.top), chord
        else:
            hinge = self.on_wall(angle, self.top * (2 * angle / THIRD) ** 2)
            effective, geometric = self.meeting, np.hypot(self.radius, self.meeting)
            margin = 2 * np.hypot(self.radius, self.top - self.meeting)
        per_cusp = {
            "effective_height": effective,
            "geometric_height": geometric,
            "insertion_length": np.linalg.norm(np.diff(hinge, axis=0), axis=1).sum(),
            "free_margin_length": margin,
            "commissural_distance": chord,
        }
        return {f"{kind}_{key}": value for kind, value in per_cusp.items() for key in CUSP_KEYS} | {
            "nadir_ring_perimeter": 2 * np.pi * self.radius,
            "commissure_ring_perimeter": 2 * np.pi * self.radius,
            "coronary_height_right": 15.0,
            "coronary_height_left": 12.0,
        }


def scan_of(labels, cusp_hu=200):
    hu = np.array([40, 400, cusp_hu, cusp_hu, cusp_hu])[labels.array]
    return Volume(hu + np.random.default_rng(0).normal(0, 20, hu.shape), labels.grid)


PAPER_ERROR_MM = {
    "effective_height": 1.04,
    "geometric_height": 1.38,
    "insertion_length": 2.94,
    "free_margin_length": 2.21,
    "commissural_distance": 0.63,
    "nadir_ring_perimeter": 4.39,
    "commissure_ring_perimeter": 3.31,
    "coronary_height": 0.77,
}
"""Mean absolute errors in Table 3 of Aoyama et al. 2022; the smallest, where a kind has several."""


def kind_of(key):
    return next(kind for kind, keys in PAPER_KINDS.items() if key in keys)


@dataclass(frozen=True)
class Vase(TubeValve):
    """An oval outflow tract, a round belly, a waist and a leaning aorta; as cusps, a washer with a round hole.

    With no hole, the cusps are three slabs whose thickness is their contact.
    """

    oval: float = 0.15
    belly: float = 4.0
    lean: float = 0.3
    hole: float = 7.0

    def half_axes(self, height):
        oval = self.oval * np.interp(height, [0, 5], [1, 0])
        radius = np.interp(
            height, [-8, 0, 6, 10, 19, 23, 33], self.radius + np.array([-2, 0, self.belly, self.belly, 1, 1, 3])
        )
        return radius * (1 + oval), radius * (1 - oval)

    def on_wall(self, angle, height):
        wide, narrow = self.half_axes(height)
        return np.array([wide * np.cos(angle), narrow * np.sin(angle), height])

    def labels(self, spacing=(0.5, 0.5, 0.5)):
        grid = Grid(tuple(int(side) for side in 84 / np.array(spacing)), self.place([3, 0, 18]) - 42, np.diag(spacing))
        x, y, z = Rotation.from_rotvec(self.turn).inv().apply(grid.points().reshape(3, -1).T - self.shift).T
        wide, narrow = self.half_axes(z)
        inside = (np.hypot((x - self.lean * (z - 30).clip(0)) / wide, y / narrow) < 1) & (z > -10) & (z < 45)
        cusp = (np.abs(z - 8) < self.thickness / 2) & (np.hypot(x, y) > self.hole)
        labels = np.where(cusp, 2 + np.round(np.arctan2(y, x) / THIRD) % 3, 1) * inside
        return Volume(labels.astype(np.uint8).reshape(grid.shape), grid).trimmed(4)

    def answers(self):
        found, angle = {}, np.linspace(0, 2 * np.pi, 4001)
        for name, height in (("annulus", 0), ("lvot", -4)):
            wide, narrow = self.half_axes(height)
            perimeter = np.hypot(np.diff(wide * np.cos(angle)), np.diff(narrow * np.sin(angle))).sum()
            found |= {
                f"{name}_area": np.pi * wide * narrow,
                "lvot_perimeter" if height else "nadir_ring_perimeter": perimeter,
                f"{name}_area_diameter": 2 * np.sqrt(wide * narrow),
                f"{name}_perimeter_diameter": perimeter / np.pi,
                f"{name}_min_diameter": 2 * narrow,
                f"{name}_max_diameter": 2 * wide,
                f"{name}_eccentricity": 1 - narrow / wide,
            }
        found |= {f"sinus_diameter_{key}": 2 * (self.radius + self.belly) for key in (*CUSP_KEYS, "mean")}
        found |= {f"sinus_{kind}_diameter": 2 * (self.radius + self.belly) for kind in ("min", "max")}
        found["virtual_valve_diameter"] = found["annulus_area_diameter"]
        for side, height in (("right", 15), ("left", 12)):
            found[f"valve_to_coronary_{side}"] = self.half_axes(height)[0] - found["virtual_valve_diameter"] / 2
        found |= {f"stj_{kind}diameter": 2 * (self.radius + 1) for kind in ("", "min_", "max_")} | {"stj_height": 19}
        found |= {f"commissure_height_{key}": self.top for key in ("rl", "rn", "ln")}
        found["ascending_aorta_diameter"] = (self.radius + 3) * (1 + 1 / np.hypot(1, self.lean))
        return found | ({"opening_area": np.pi * self.hole**2} if self.hole else {"coaptation_length": self.thickness})
