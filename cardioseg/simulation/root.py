"""A whole aortic root, with its landmarks and the true values of its measurements."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from cardioseg.anatomy import COMMISSURES, CUSPS, FUSED, NADIRS, OSTIA, PROSTHESIS, TRICUSPID, TWO_SINUS, ValveType
from cardioseg.geometry.curves import distances_along, length
from cardioseg.geometry.frame import Array
from cardioseg.simulation.coronaries import random_coronaries
from cardioseg.simulation.fields import Field, Rng
from cardioseg.simulation.leaflets import ACROSS, EVEN, Leaflet, Thickening, leaflet_field, random_leaflets
from cardioseg.simulation.prostheses import Mechanical, Prosthesis, random_prosthesis
from cardioseg.simulation.wall import Wall

_PLAIN_SHARE = 0.2


@dataclass(frozen=True, eq=False)
class Root:
    """Everything is in root coordinates (see `wall`). `sheets` and `owners` come from `leaflet_field`."""

    wall: Wall
    leaflets: list[Leaflet]
    sheets: Field
    owners: Field
    coronaries: Field
    landmarks: dict[str, Array]
    valve_type: ValveType
    prosthesis: Prosthesis | None

    @classmethod
    def gated(
        cls, rng: Rng, *, is_open: bool, calcified: bool, valve_type: ValveType = TRICUSPID, opened: float = 1.0
    ) -> "Root":
        """A root within the ranges of gated quality. Heavy calcium stiffens a valve, so it opens less.

        `opened` is how much of that opening it has reached.
        """
        opening = opened * rng.uniform(*((0.3, 0.7) if calcified else (0.6, 1.0))) if is_open else 0.0
        calcium = rng.uniform(200, 1500) if calcified else 0.0
        thickness = rng.uniform(1.0, 1.6, 3)
        return cls._of_type(rng, valve_type, Wall.random(rng), opening, thickness, 1.0, calcium)

    @classmethod
    def varied(cls, rng: Rng, valve_type: ValveType = TRICUSPID) -> "Root":
        """A root from the much wider ranges of training."""
        opening = rng.uniform(0.08, 1.05) if rng.random() < 0.45 else 0.0
        calcium = rng.uniform(4, 41) ** 2 if rng.random() < 0.4 else 0.0
        thickness = rng.uniform(1.0, 1.6, 3) * (
            rng.uniform(1.1, 1.8) if rng.random() < (0.25 if calcium else 0.06) else 1
        )
        wall = Wall.random(rng)
        if rng.random() < _PLAIN_SHARE:
            return cls._of_type(rng, valve_type, wall, opening, thickness, 1.0, calcium)
        wall = (wall.fuller(rng) if rng.random() < 0.7 else wall).lopsided(rng)
        # Real closed cusps often meet in one thick line, which must not pass for a raphe.
        hug, seams = max(rng.uniform(-1, 4.5), 1), rng.uniform(-0.5, 0.8, 3).tolist() if opening < 0.2 else []
        parting = min(rng.uniform(0.1, 1.4), 1.0)
        thickening, flare = Thickening(seams, *rng.uniform(-0.3, [0.6, 0.7]).clip(0)), rng.uniform(1, 1.35)
        return cls._of_type(rng, valve_type, wall, opening, thickness, parting, calcium, hug, thickening, flare)

    @classmethod
    def _of_type(
        cls,
        rng: Rng,
        valve_type: ValveType,
        wall: Wall,
        opening: float,
        thickness_mm: Array,
        parting: float,
        calcium_mm3: float,
        hug: float = 1.0,
        thickening: Thickening = EVEN,
        flare: float = 1.0,
    ) -> "Root":
        if valve_type in FUSED:
            wall = wall.bicuspid(rng, FUSED.index(valve_type), two_sinus=False)
        elif valve_type is TWO_SINUS:  # both coronaries leave one sinus, or one leaves each
            wall = wall.bicuspid(rng, int(rng.choice([0, 2])), two_sinus=True)
        seat, prosthesis = wall, None
        if valve_type is PROSTHESIS:
            prosthesis = random_prosthesis(rng, wall.profile[3, 1], is_open=opening > 0)
            has_tissue = not isinstance(prosthesis, Mechanical)
            seat, thickness_mm = prosthesis.seat(wall), thickness_mm * 0.7 * has_tissue
            calcium_mm3 *= 0.2 * has_tissue
        leaflets = random_leaflets(rng, seat, opening=opening, thickness_mm=thickness_mm, parting=parting, hug=hug)
        coronaries, ostia = random_coronaries(rng, wall, flare)
        landmarks = dict(zip(OSTIA, ostia, strict=True)) | _hinge_landmarks(wall)
        fields = leaflet_field(rng, seat, leaflets, calcium_mm3, EVEN if prosthesis else thickening)
        return cls(wall, leaflets, *fields, coronaries, landmarks, valve_type, prosthesis)

    def ring(self, corners: Array) -> Array:
        """The wall's closed contour in the plane of three points."""
        slope = np.linalg.solve(np.column_stack([corners[:, :2], np.ones(3)]), corners[:, 2])
        angle = np.linspace(0, 2 * np.pi, 721)
        height = np.full_like(angle, corners[:, 2].mean())
        for _ in range(12):
            height = self.wall.point(angle, height)[:, :2] @ slope[:2] + slope[2]
        return self.wall.point(angle, height)

    def true_measurements(self) -> dict[str, float]:
        """The 19 values in millimetres, from the surfaces and not from voxels; or those that the valve's type has."""
        if self.prosthesis:
            return {}
        values = {
            "nadir_ring_perimeter": length(self.ring(np.array([self.landmarks[name] for name in NADIRS]))),
            "coronary_height_right": float(self.landmarks["ostium_r"][2]),
            "coronary_height_left": float(self.landmarks["ostium_l"][2]),
        }
        if self.wall.fusion:
            return values
        values["commissure_ring_perimeter"] = length(self.ring(np.array([self.landmarks[n] for n in COMMISSURES])))
        for cusp, leaflet in zip(CUSPS, self.leaflets, strict=True):
            hinge, margin = leaflet.surface[:, 0], leaflet.surface[:, -1]
            walked = distances_along(margin)
            middle = int(np.abs(walked - walked[-1] / 2).argmin())
            values |= {
                f"effective_height_{cusp.key}": float(margin[middle, 2]),
                f"geometric_height_{cusp.key}": _shortest_way(leaflet.surface, int(hinge[:, 2].argmin()), middle),
                f"insertion_length_{cusp.key}": length(hinge),
                f"free_margin_length_{cusp.key}": length(margin),
                f"commissural_distance_{cusp.key}": length(hinge[[0, -1]]),
            }
        return values


def _hinge_landmarks(wall: Wall) -> dict[str, Array]:
    """Where a commissure is missing, its landmark is on the wall above the raphe, level with the other two.

    The halves of a single sinus have no nadirs, so theirs are where their middles cross the annular plane.
    """
    landmarks: dict[str, Array] = {}
    for cusp, sinus in zip(CUSPS, wall.sinuses, strict=True):
        hinge = wall.hinge(sinus, ACROSS)
        landmarks |= {cusp.nadir: hinge[hinge[:, 2].argmin()], cusp.commissures[0]: hinge[0]}
    if wall.fusion:
        first, second = (wall.sinuses[i] for i in wall.fusion.indices)
        level = np.mean([first.commissure_heights_mm[0], second.commissure_heights_mm[1]])
        landmarks[CUSPS[wall.fusion.index].commissures[1]] = wall.point(np.array(first.angles[1]), np.array(level))
        for i in () if wall.fusion.has_raphe else wall.fusion.indices:
            landmarks[CUSPS[i].nadir] = wall.point(wall.sinuses[i].angle(np.zeros(())), np.zeros(()))
    return landmarks


def _shortest_way(surface: Array, start: int, stop: int) -> float:
    """The least distance over a leaflet from one column of its hinge line to one of its margin."""
    rows = surface[:, np.linspace(0, surface.shape[1] - 1, 22).astype(int)].swapaxes(0, 1)
    columns = np.arange(len(surface))
    best = np.where(columns == start, 0, np.inf)
    too_far = np.where(np.abs(columns[:, None] - columns) > 5, np.inf, 0)  # a long hop would cut through the air
    for row, following in pairwise(rows):
        best = (best[:, None] + too_far + np.linalg.norm(row[:, None] - following, axis=-1)).min(axis=0)
    return float(best[stop])
