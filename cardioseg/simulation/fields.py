"""Signed distances and random textures that can be read at any points."""

import functools
from dataclasses import dataclass

import numpy as np
import torch
from scipy import ndimage
from scipy.spatial.transform import Rotation
from torch import Tensor
from torch.nn import functional as F

from cardioseg.geometry.frame import Array
from cardioseg.geometry.volume import Grid
from cardioseg.tensors import to_tensor, transform

Rng = np.random.Generator


def random_rotation(rng: Rng, sd_degrees: float | tuple[float, float, float]) -> Array:
    """A rotation whose vector has this spread about each axis, cut at 2.5 deviations."""
    return Rotation.from_rotvec(rng.normal(size=3).clip(-2.5, 2.5) * sd_degrees, degrees=True).as_matrix()


def log_uniform(rng: Rng, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def ramp(values: Tensor, start: float, stop: float) -> Tensor:
    """0 at `start` and 1 at `stop`, linear between them."""
    return ((values - start) / (stop - start)).clamp_(0, 1)


def solid(distance: Tensor, voxel_mm: float) -> Tensor:
    """The share of each voxel that a shape fills."""
    return ramp(distance, voxel_mm / 2, -voxel_mm / 2)


def sheet(distance: Tensor, thickness_mm: float | Tensor, voxel_mm: float) -> Tensor:
    """The same for a sheet, from the distance to its middle."""
    return solid(distance - thickness_mm / 2, voxel_mm) - solid(distance + thickness_mm / 2, voxel_mm)


def union(a: Tensor, b: Tensor, rounding_mm: float) -> Tensor:
    """Join two shapes, filling the crease between them."""
    overlap = (rounding_mm - (a - b).abs_()).clamp_(min=0)
    return torch.minimum(a, b).sub_(overlap.square_(), alpha=0.25 / rounding_mm)


def carve(shape: Tensor, tool: Tensor, rounding_mm: float) -> Tensor:
    """Take `tool` out of `shape`, rounding the rim."""
    return union(-shape, tool, rounding_mm).neg_()


def draw_tube(distance: Array, grid: Grid, path: Array, radii: Array | list[float], *, reach_mm: float) -> None:
    """Add a tapering tube to a distance map, which is updated only within `reach_mm` of it."""
    for start, stop, first, last in zip(path, path[1:], radii, radii[1:], strict=False):
        box = grid.box(np.array([start, stop]), margin_mm=max(first, last) + reach_mm)
        offsets = grid.part(box).points() - start.astype(np.float32)[:, None, None, None]
        run = (stop - start).astype(np.float32)
        along = (np.tensordot(run, offsets, 1) / (run @ run)).clip(0, 1)
        gap = np.linalg.norm(offsets - run[:, None, None, None] * along, axis=0)
        np.minimum(distance[box], gap - (first + (last - first) * along), out=distance[box])


@dataclass(frozen=True, eq=False)
class Field:
    """Channels stored on a grid. Beyond it they keep the value at its border."""

    values: Tensor
    grid: Grid

    @classmethod
    def of(cls, channels: list[Array], grid: Grid) -> "Field":
        return cls(to_tensor(np.stack(channels).astype(np.float32)), grid)

    def channel(self, index: int) -> "Field":
        return Field(self.values[index : index + 1], self.grid)

    def __call__(self, points: Tensor) -> Tensor:
        matrix = (np.linalg.inv(self.grid.steps) * 2 / (np.array(self.grid.shape)[:, None] - 1))[::-1]
        where = transform(points.reshape(3, -1), matrix, -matrix @ self.grid.origin - 1).T
        read = F.grid_sample(self.values[None], where[None, None, None], padding_mode="border", align_corners=True)
        return read.reshape(len(self.values), *points.shape[1:])


@dataclass(frozen=True, eq=False)
class Waves:
    """Smooth random channels of unit variance: sums of a few plane waves."""

    vectors: Array
    phases: Array
    mix: Array

    @classmethod
    def random(cls, rng: Rng, channels: int, wavelength_mm: float, count: int = 8) -> "Waves":
        vectors = rng.normal(size=(count, 3)) * 2 * np.pi / wavelength_mm / np.sqrt(3)
        mix = rng.normal(size=(channels, count))
        return cls(vectors, rng.uniform(0, 2 * np.pi, count), mix / np.linalg.norm(mix, axis=1)[:, None] * np.sqrt(2))

    def plus(self, other: "Waves", share: float) -> "Waves":
        vectors, phases = np.vstack([self.vectors, other.vectors]), np.append(self.phases, other.phases)
        return Waves(vectors, phases, np.hstack([self.mix, share * other.mix]))

    def __call__(self, points: Tensor) -> Tensor:
        return transform(transform(points, self.vectors, self.phases).sin_(), self.mix)


_TABLE_SIDE, _TABLE_SIGMA = 128, 3.0


@functools.cache
def _noise_table() -> Tensor:
    white = np.random.default_rng(0).standard_normal((_TABLE_SIDE,) * 3, dtype=np.float32)
    smooth = ndimage.gaussian_filter(white, _TABLE_SIGMA, mode="wrap")
    return to_tensor(smooth / smooth.std()).flatten()


@dataclass(frozen=True, eq=False)
class Texture:
    """Fine Gaussian noise of unit variance, tied to position so that pieces of a scan join up."""

    matrix: Array
    offset: Array

    @classmethod
    def random(cls, rng: Rng, grain_mm: float, *, stretch: float = 1.0) -> "Texture":
        scales = _TABLE_SIGMA / grain_mm / np.array([1, 1, stretch])
        return cls(scales[:, None] * random_rotation(rng, 90), rng.uniform(0, _TABLE_SIDE, 3) + 16 * _TABLE_SIDE)

    def __call__(self, points: Tensor) -> Tensor:
        cell = transform(points, self.matrix, self.offset).int().bitwise_and_(_TABLE_SIDE - 1)
        index = (cell[0] * _TABLE_SIDE + cell[1]) * _TABLE_SIDE + cell[2]
        return _noise_table().index_select(0, index.flatten()).view(index.shape)
