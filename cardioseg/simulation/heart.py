"""Whole hearts to set a root into: chambers from a label map or made up, with made-up great vessels.

Heart coordinates have the patient's LPS axes, and their origin in the aortic annulus.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import ndimage
from scipy.interpolate import CubicSpline
from scipy.special import ndtri

from cardioseg.anatomy import CHAMBERS
from cardioseg.geometry.frame import Array, Frame, unit
from cardioseg.geometry.masks import signed_distance
from cardioseg.geometry.volume import Grid, Volume
from cardioseg.simulation.cavities import cavities
from cardioseg.simulation.fields import Field, Rng, draw_tube, random_rotation
from cardioseg.tensors import to_array

_GRID = Grid((88, 88, 88), np.array([-100.0, -95.0, -105.0]), np.eye(3) * 2.5)
_REACH_MM = 25.0
_UP = np.array([0.0, 0.0, 1.0])
ASCENDING_RADIUS_MM = 15.0
NEEDED_LABELS = (1, 2, 3, 4, 6, 7)


@dataclass(frozen=True, eq=False)
class Cavities:
    """`distances` starts with the LV, RV, LA and RA, each with its vessels.

    `cavities` has the four chambers as they are labelled, and `centres` their centroids.
    """

    distances: Field
    cavities: Field
    centres: Array


@dataclass(frozen=True, eq=False)
class Heart(Cavities):
    """Its `distances` go on with the ascending and the remaining aorta."""

    root_axes: Array

    @classmethod
    def from_labels(cls, rng: Rng, labels: Volume) -> "Heart":
        """Use a label map with 1 LV, 2 RV, 3 LA, 4 RA, 6 aorta and 7 pulmonary artery."""
        return cls._with_vessels(rng, *_template(labels))

    @classmethod
    def procedural(cls, rng: Rng) -> "Heart":
        """Make a heart from tapering tubes, laid out in root coordinates as in adults."""
        axes = Frame.along(np.zeros(3), z=np.array([-0.6, -0.2, 0.74]), x=np.array([0.2, -0.95, -0.1])).axes
        apex = rng.normal([44, 0, -72], [9, 12, 6])
        pulmonary = rng.normal([22, 22, 13], 3)
        layouts = (
            [([(-4, 3, -27), apex / 2 + (-3, 0, -8), apex], [19, 23, 10])],
            [
                ([(10, -34, -12), apex / 2 + (14, -28, 6), apex + (12, -18, 16)], [19, 21, 8]),
                ([(24, -26, -12), (33, -2, 0), pulmonary], [20, 16, 13]),
            ],
            [([(-17, 3, -22), (-33, 6, -6), (-36, -12, 6)], [15, 21, 17])],
            [([(6, -36, -7), (-10, -39, 8), (-4, -30, 26)], [18, 22, 12])],
        )
        chambers = []
        for tubes in layouts:
            distance, size = np.full(_GRID.shape, _REACH_MM, np.float32), rng.uniform(0.8, 1.2)
            for path, radii in tubes:
                _draw(distance, rng.normal(np.array(path), 2.5) @ axes.T, np.array(radii) * size)
            chambers.append(distance)
        return cls._with_vessels(rng, chambers, Field.of(chambers, _GRID), axes, axes @ pulmonary)

    @classmethod
    def _with_vessels(cls, rng: Rng, chambers: list[Array], labelled: Field, axes: Array, pulmonary: Array) -> "Heart":
        lv, rv, la, ra = (chamber.astype(np.float32) for chamber in chambers)
        ascending, arch = np.full((2, *_GRID.shape), _REACH_MM, np.float32)
        axis, near = axes[:, 2], rng.normal

        course = unit(random_rotation(rng, 7) @ np.array([-0.05, -0.05, 1]) + rng.uniform(0, 0.6) * axis)
        rise = np.cumsum(
            [0 * axis, 18 * axis, 18 * unit(2 * axis + course), 18 * unit(axis + 2 * course), 20 * course], 0
        )
        _draw(ascending, rise, np.full(5, ASCENDING_RADIUS_MM))
        back = near([28, 75, 0], [10, 8, 0])
        crown = (rise[-1] + back) / 2 * [1, 1, 0] + [0, -8, rise[-1, 2] + rng.uniform(15, 30)]
        foot = back + near([-12, 0, 0], [8, 5, 0])
        descent = [back + _UP * (rise[-1, 2] - 10), back, foot - 80 * _UP, foot - 120 * _UP]
        _draw(
            arch,
            np.array([rise[-1], crown, *descent]),
            np.array([15, 14, 13, 12, 11.5, 11.5]) * rng.uniform(0.85, 1.15),
        )

        fork = rise[3] + near([30, 27, 0], 4)
        trunk = rng.uniform(10.5, 16)
        _draw(rv, np.array([pulmonary, (pulmonary + fork) / 2 + [9, -4, 6], fork]), np.full(3, trunk))
        _draw(rv, fork + near([(0, 0, 0), (-30, 5, -4), (-70, 10, -10)], 2), trunk * np.array([0.85, 0.75, 0.6]))
        _draw(rv, fork + near([(0, 0, 0), (18, 18, 5), (40, 32, -5)], 2), trunk * np.array([0.85, 0.75, 0.55]))

        left, right = (_GRID.to_lps(np.argwhere(atrium < 0).mean(axis=0)) for atrium in (la, ra))
        cava = rise[3] + near([-22, 14, 0], 3)
        _draw(
            ra,
            np.array([right, cava, cava + 45 * _UP, cava + 90 * _UP]),
            np.array([14, 10, 9, 9]) * rng.uniform(0.8, 1.15),
        )
        _draw(ra, right + near([(0, 5, 0), (3, 16, -40), (5, 20, -130)], 2), np.array([15, 12, 11]))
        for side in (-1, 1):
            for level in (-1, 1):
                reach = near(
                    [
                        (12 * side, 6, 5 * level),
                        (36 * side, 14 - 5 * level, 11 * level),
                        (62 * side, 18 - 12 * level, 20 * level),
                    ],
                    3,
                )
                _draw(la, left + reach, np.array([11, 7, 4.5]) * rng.uniform(0.8, 1.2))
        appendage = near([(-24, 22, -6), (-13, 35, -3), (3, 40, -4)], 3) @ axes.T
        _draw(la, appendage, np.array([12, 9, 5]) * rng.uniform(0.7, 1.2))

        smooth = [ndimage.gaussian_filter(channel, 0.7, mode="nearest") for channel in (lv, rv, la, ra)]
        centres = labelled.grid.to_lps(np.array([np.argwhere(c < 0).mean(axis=0) for c in to_array(labelled.values)]))
        return cls(Field.of([*smooth, ascending, arch], _GRID), labelled, centres, axes)


@lru_cache(maxsize=8)  # simulated cases take turns with a few hearts
def _template(labels: Volume) -> tuple[list[Array], Field, Array, Array]:
    """A label map's blood pools and chambers, the axes of its root and its pulmonary valve."""
    stride = np.maximum((2 / labels.grid.spacing).astype(int), 1)
    small = labels.part(tuple(slice(None, None, step) for step in stride))
    array = np.pad(small.array, 10)
    padded = Volume(array, Grid(array.shape, small.grid.to_lps(np.full(3, -10)), small.grid.steps))
    maps = {label: _signed_distance(padded.array == label, padded.grid) for label in (1, 2, 3, 4)}

    def contact(chamber: int, label: int) -> Array:
        gaps = np.where(padded.array == label, maps[chamber], np.inf)
        return padded.grid.to_lps(np.argwhere(gaps <= gaps.min() + 3).mean(axis=0))

    centre, aorta = contact(1, 6), padded.grid.to_lps(np.argwhere(padded.array == 6))
    axis = aorta[np.linalg.norm(aorta - centre, axis=1) < 28].mean(axis=0) - centre
    frame = Frame.along(centre, z=axis, x=centre - contact(1, 3))
    where = np.moveaxis(padded.grid.to_index(np.moveaxis(_GRID.points(), 0, -1) + centre), -1, 0)
    chambers = [ndimage.map_coordinates(maps[label], where, order=1, cval=_REACH_MM) for label in maps]
    return chambers, _labelled(labels, centre), frame.axes, contact(2, 7) - centre


def _signed_distance(mask: Array, grid: Grid) -> Array:
    return np.minimum(signed_distance(mask, grid), _REACH_MM)


def _labelled(heart: Volume, annulus_lps: Array) -> Field:
    """Distances to the chambers of a label map, on a grid of about 2 mm that keeps their borders between voxels."""
    labels = cavities(heart).trimmed()
    stride = np.maximum((2 / labels.grid.spacing).astype(int), 1)
    padded = np.pad(labels.array, [(10 * step, 10 * step) for step in stride])
    every = tuple(slice(None, None, step) for step in stride)
    grid = Grid(padded.shape, labels.grid.to_lps(-10 * stride) - annulus_lps, labels.grid.steps).part(every)
    channels = []
    for chamber in CHAMBERS:
        share = ndimage.gaussian_filter((padded == chamber.label).astype(np.float32), 1.0 / labels.grid.spacing)[every]
        near = (share > 0.03) & (share < 0.97)
        channels.append(np.where(near, -ndtri(share.clip(0.03, 0.97)), _signed_distance(share > 0.5, grid)))
    return Field.of(channels, grid)


def _draw(distance: Array, knots: Array, radii: Array) -> None:
    steps = np.arange(len(knots))
    smooth = CubicSpline(steps, np.column_stack([knots, radii]))(np.linspace(0, steps[-1], 2 * len(knots)))
    draw_tube(distance, _GRID, smooth[:, :3], smooth[:, 3], reach_mm=_REACH_MM)
