"""Voxel grids and the volumes on them."""

import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from scipy import ndimage

from cardioseg.geometry.frame import Array, Frame

AXIAL = np.eye(3)[:, ::-1]
"""The axes of an array of axial slices: towards S, P and L."""


@dataclass(frozen=True, eq=False)
class Grid:
    """Where an array's voxels lie: the centre of `array[index]` is at `origin + steps @ index`.

    Indices are always in the array's own order, so column 0 of `steps` belongs to the slowest axis.
    """

    shape: tuple[int, ...]
    origin: Array
    steps: Array

    @classmethod
    def centred(cls, frame: Frame, shape: tuple[int, ...], spacing_mm: float | Array) -> "Grid":
        """A grid whose array axes are the frame's x, y and z, with its middle at the frame's origin."""
        steps = frame.axes * spacing_mm
        return cls(shape, frame.origin - steps @ (np.array(shape) - 1) / 2, steps)

    @classmethod
    def around(
        cls, points_lps: Array, axes: Array, spacing_mm: float, *, margin_mm: float, multiple: int = 1
    ) -> "Grid":
        """The smallest grid along `axes` that holds the points and whose sides are a multiple of `multiple`."""
        local = points_lps @ axes
        low, high = local.min(axis=0), local.max(axis=0)
        sides = np.ceil(((high - low + 2 * margin_mm) / spacing_mm + 1) / multiple).astype(int) * multiple
        return cls.centred(Frame(axes @ (low + high) / 2, axes), tuple(sides.tolist()), spacing_mm)

    @classmethod
    def lattice(cls, scan: "Grid", shape: tuple[int, ...]) -> "Grid":
        """Axial voxels of 1 mm from about the middle of a scan, in step with its first voxel in any voxel order."""
        corners = scan.corners()
        first = corners.min(axis=0)
        return cls(shape, first + (corners.mean(axis=0) - first + 0.01).round(), AXIAL)

    @property
    def spacing(self) -> Array:
        return np.linalg.norm(self.steps, axis=0)

    @property
    def voxel_mm3(self) -> float:
        return float(abs(np.linalg.det(self.steps)))

    def to_lps(self, indices: Array) -> Array:
        return indices @ self.steps.T + self.origin

    def to_index(self, points_lps: Array) -> Array:
        return (points_lps - self.origin) @ np.linalg.inv(self.steps).T

    def corners(self) -> Array:
        """The centres of the eight corner voxels."""
        return self.to_lps(np.array(list(itertools.product(*[(0, side - 1) for side in self.shape]))))

    def points(self) -> Array:
        """Every voxel's centre as float32, with shape `(3, *shape)`."""
        along = [np.outer(step, np.arange(side)) for step, side in zip(self.steps.T, self.shape, strict=True)]
        rows = self.origin[:, None, None] + along[0][:, :, None] + along[1][:, None, :]
        return rows.astype(np.float32)[..., None] + along[2].astype(np.float32)[:, None, None, :]

    def contains(self, points_lps: Array) -> Array:
        """Whether each point lies within some voxel."""
        indices = self.to_index(points_lps)
        return ((indices >= -0.5) & (indices <= np.array(self.shape) - 0.5)).all(axis=-1)

    def coincides(self, other: "Grid") -> bool:
        """Whether both span the same box, in whatever voxel order."""
        first, second = (np.sort(grid.corners(), axis=0) for grid in (self, other))
        return np.allclose(first, second, rtol=0, atol=0.05)

    def box(self, points_lps: Array, *, margin_mm: float = 0.0) -> tuple[slice, ...]:
        """The slices of the part of this grid that surrounds the points. They may be empty."""
        indices, margin = self.to_index(points_lps), margin_mm / self.spacing
        low = np.clip(np.floor(indices.min(axis=0) - margin + 1e-6), 0, self.shape)
        high = np.clip(np.ceil(indices.max(axis=0) + margin - 1e-6) + 1, 0, self.shape)
        return tuple(slice(int(start), int(stop)) for start, stop in zip(low, high, strict=True))

    def part(self, box: tuple[slice, ...]) -> "Grid":
        """The grid of `array[box]`."""
        ranges = [range(side)[piece] for side, piece in zip(self.shape, box, strict=True)]
        origin = self.to_lps(np.array([r.start for r in ranges]))
        return Grid(tuple(len(r) for r in ranges), origin, self.steps * [r.step for r in ranges])

    def grown_to(self, points_lps: Array) -> "Grid":
        """This grid, with as many more voxels as it takes to hold the points too."""
        reached = self.to_index(np.vstack([self.corners(), points_lps]))
        low, high = reached.min(axis=0).round(), reached.max(axis=0).round()
        return Grid(tuple((high - low + 1).astype(int).tolist()), self.to_lps(low), self.steps)

    def moved(self, motion: Frame) -> "Grid":
        """This grid after a rigid motion, which takes `point` to `motion.to_lps(point)`."""
        return Grid(self.shape, motion.to_lps(self.origin), motion.axes @ self.steps)

    def padded(self, voxels: int | Array) -> "Grid":
        """This grid with more voxels on every side."""
        voxels = np.broadcast_to(voxels, 3)
        return Grid(tuple((self.shape + 2 * voxels).tolist()), self.to_lps(-voxels), self.steps)

    def depth_of(self, other: "Grid") -> Array:
        """How many millimetres each voxel of another grid lies inside this one."""
        middle = (np.array(self.shape) - 1) / 2
        origin = (self.to_index(other.origin) - middle) * self.spacing
        offsets = Grid(other.shape, origin, self.spacing[:, None] * np.linalg.solve(self.steps, other.steps)).points()
        halves = ((middle + 0.5) * self.spacing).astype(np.float32)
        return (halves[:, None, None, None] - np.abs(offsets)).min(axis=0)

    def binned(self, factors: int | Array) -> "Grid":
        """The grid whose voxels are whole blocks of this one's."""
        factors = np.broadcast_to(factors, 3)
        shape = tuple((np.array(self.shape) // factors).tolist())
        return Grid(shape, self.to_lps((factors - 1) / 2), self.steps * factors)


@dataclass(frozen=True, eq=False)
class Volume:
    """A 3D array with its grid. `tags` is what a scan's files say of its series; no part of the volume keeps it."""

    array: Array
    grid: Grid
    tags: Mapping[str, str] = field(default_factory=dict, kw_only=True)

    @classmethod
    def blank(cls, near: Grid | None = None) -> "Volume":
        """Labels with nothing drawn, in the middle of a grid."""
        middle = near.corners().mean(axis=0) if near else np.zeros(3)
        return cls(np.zeros((2, 2, 2), np.uint8), Grid.centred(Frame(middle, AXIAL), (2, 2, 2), 0.5))

    def part(self, box: tuple[slice, ...]) -> "Volume":
        return Volume(self.array[box], self.grid.part(box))

    def moved(self, motion: Frame) -> "Volume":
        return Volume(self.array, self.grid.moved(motion))

    def at(self, points_lps: Array) -> Array:
        """Interpolate linearly at points `(..., 3)`. Beyond the grid the volume is 0."""
        indices = np.moveaxis(self.grid.to_index(points_lps), -1, 0)
        return ndimage.map_coordinates(self.array, indices, output=np.float32, order=1, mode="grid-constant")

    def nearest_on(self, grid: Grid) -> "Volume":
        """These labels on another grid, where they are 0 beyond this one."""
        labels, shift = np.zeros(grid.shape, self.array.dtype), grid.to_index(self.grid.origin)
        if np.allclose(self.grid.steps, grid.steps, atol=1e-6) and np.allclose(shift, shift.round(), atol=1e-2):
            start = shift.round().astype(int)
            low, high = np.clip([start, start + self.grid.shape], 0, grid.shape)
            if (low < high).all():
                labels[tuple(map(slice, low, high))] = self.array[tuple(map(slice, low - start, high - start))]
            return Volume(labels, grid)
        box = grid.box(self.grid.corners())
        part = grid.part(box)
        if labels[box].size:
            matrix, offset = np.linalg.solve(self.grid.steps, part.steps), self.grid.to_index(part.origin)
            labels[box] = ndimage.affine_transform(
                self.array, matrix, offset, part.shape, order=0, mode="grid-constant"
            )
        return Volume(labels, grid)

    def filled_box(self, margin: int = 0) -> tuple[slice, ...]:
        """The slices of the part that is not 0, and up to `margin` voxels around it; of all, if it is empty."""
        rows = np.any(self.array, axis=2)
        first, second = np.nonzero(rows)
        if not len(first):
            return (slice(None),) * 3
        third = np.nonzero(np.any(self.array[first[0] : first[-1] + 1], axis=0))[1]
        return tuple(slice(max(line.min() - margin, 0), line.max() + margin + 1) for line in (first, second, third))

    def trimmed(self, margin: int = 0) -> "Volume":
        return self.part(self.filled_box(margin))

    def thinned(self, spacing_mm: float) -> "Volume":
        """Every so many voxels, to come near this spacing."""
        strides = np.maximum((spacing_mm / self.grid.spacing).round().astype(int), 1)
        return self.part(tuple(slice(None, None, stride) for stride in strides))

    def upright(self) -> "Volume":
        """The same voxels as axial slices: array axes run as nearly as they can towards S, P and L."""
        order = max(itertools.permutations(range(3)), key=lambda o: np.abs(self.grid.steps[[2, 1, 0], o]).prod())
        shape = tuple(self.grid.shape[axis] for axis in order)
        turned = Volume(self.array.transpose(order), Grid(shape, self.grid.origin, self.grid.steps[:, order]))
        return turned.part(
            tuple(slice(None, None, int(np.sign(step))) for step in turned.grid.steps[[2, 1, 0], [0, 1, 2]])
        )

    def mask(self, label: int) -> "Volume":
        """Where the volume has this value."""
        return Volume(self.array == label, self.grid).trimmed(1)

    def filled_lps(self) -> Array:
        """The centres of the voxels that are not 0."""
        return self.grid.to_lps(np.argwhere(self.array))
