"""The smooth mid-surface of a thin cloud of points, as a height field over a frame's xy plane."""

import functools
import itertools
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.linalg import solveh_banded

from cardioseg.geometry.frame import Array, Frame, unit

_CELL_MM = 0.8
_MARGIN_MM = 5.0
_STIFF, _SOFT = 8.0, 0.4


@dataclass(frozen=True, eq=False)
class Sheet:
    """Heights on a square lattice that starts at `corner`. The surface runs on smoothly past the points."""

    frame: Frame
    corner: Array
    heights: Array

    @classmethod
    def fit(cls, frame: Frame, points_lps: Array) -> "Sheet":
        """Fit a stiff plate, then a soft one that measures the points' distances square to the first.

        Measured along z instead, the surface would curl towards one corner of every edge that it meets at a slant.
        """
        local = frame.to_local(points_lps)
        corner = local[:, :2].min(axis=0) - _MARGIN_MM
        rows, columns = ((local[:, :2].max(axis=0) + _MARGIN_MM - corner) / _CELL_MM).astype(int).tolist()

        def plate(xy: Array, z: Array, stiffness: float) -> "Sheet":
            cells = np.clip((xy - corner) / _CELL_MM, 0, [rows - 1.001, columns - 1.001])
            return cls(frame, corner, _thin_plate(cells, z, (rows, columns), stiffness))

        above, slopes = plate(local[:, :2], local[:, 2], _STIFF)._relative(local)
        slide = slopes * (above / (1 + np.square(slopes).sum(axis=1)))[:, None]
        return plate(local[:, :2] + slide, local[:, 2] + (slide * slopes).sum(axis=1), _SOFT)

    def _read(self, values: Array, xy: Array) -> Array:
        cells = np.moveaxis((xy - self.corner) / _CELL_MM, -1, 0)
        return ndimage.map_coordinates(values, cells, order=1, mode="nearest")

    def _slopes(self, xy: Array) -> Array:
        return np.stack([self._read(slope, xy) for slope in np.gradient(self.heights, _CELL_MM)], axis=-1)

    def _relative(self, local: Array) -> tuple[Array, Array]:
        """How far along z points are above the surface, and its two slopes under them."""
        return local[:, 2] - self._read(self.heights, local[:, :2]), self._slopes(local[:, :2])

    def lift(self, xy: Array) -> Array:
        """The LPS points of the surface over positions `(n, ..., 2)` in the frame's plane."""
        return self.frame.to_lps(np.concatenate([xy, self._read(self.heights, xy)[..., None]], axis=-1))

    def normals(self, xy: Array) -> Array:
        """LPS unit normals over positions `(n, ..., 2)`."""
        slopes = self._slopes(xy)
        return unit(np.concatenate([-slopes, np.ones_like(slopes[..., :1])], axis=-1)) @ self.frame.axes.T

    def near(self, points_lps: Array, reach_mm: float) -> Array:
        """Which points `(n, 3)` are this near. Most are ruled out by their height alone."""
        local, steepest = self.frame.to_local(points_lps), np.hypot(*np.gradient(self.heights, _CELL_MM)).max()
        found = np.abs(local[:, 2] - self._read(self.heights, local[:, :2])) < reach_mm * np.hypot(1, steepest)
        found[found] = self.distance(points_lps[found]) < reach_mm
        return found

    def distance(self, points_lps: Array) -> Array:
        """How far nearby points `(n, 3)` are from the surface."""
        above, slopes = self._relative(self.frame.to_local(points_lps))
        return np.abs(above) / np.sqrt(1 + np.square(slopes).sum(axis=1))


def _thin_plate(cells: Array, z: Array, shape: tuple[int, int], stiffness: float) -> Array:
    """Least squares with a price on bending. Where points crowd, as in a lump, they count for less."""
    (rows, columns), (cell, within) = shape, np.divmod(cells, 1)
    first, shares = (cell @ [columns, 1]).astype(int), np.stack([1 - within, within])
    corners = [(i * columns + j, shares[i, :, 0] * shares[j, :, 1]) for i in (0, 1) for j in (0, 1)]

    def gathered(values: Array) -> Array:
        return np.sum(
            [np.bincount(first + offset, share * values, rows * columns) for offset, share in corners], axis=0
        )

    density = gathered(np.ones(len(z)))
    crowd = np.sum([share * density[first + offset] for offset, share in corners], axis=0)
    usual = np.quantile(crowd, 0.3)
    weights = np.minimum(1, usual / crowd) ** 2 / usual

    bands = stiffness * _bending(rows, columns)
    for (low, low_share), (high, high_share) in itertools.combinations_with_replacement(corners, 2):
        bands[high - low] += np.bincount(first + low, weights * low_share * high_share, rows * columns)
    bands[0] += 1e-8
    return solveh_banded(bands, gathered(weights * z), lower=True, check_finite=False).reshape(shape)


def _bending(rows: int, columns: int) -> Array:
    """The matrix of a lattice's bending energy, as its diagonal and the bands below it."""
    bands = np.zeros((2 * columns + 1, rows * columns))
    for order, count in enumerate((1, 2, 1)):
        for down, across in itertools.product(range(order + 1), range(order - 2, 3 - order)):
            if (offset := down * columns + across) >= 0:
                bands[offset] += count * np.outer(_band(rows, order, down), _band(columns, 2 - order, across)).ravel()
    return bands


@functools.cache
def _band(size: int, order: int, offset: int) -> Array:
    """One band of the matrix that sums the squared differences of this order along a line."""
    difference = np.diff(np.eye(size), order, axis=0)
    return np.pad(np.diagonal(difference.T @ difference, offset), (max(-offset, 0), max(offset, 0)))
