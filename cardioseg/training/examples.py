"""Labelled scans in memory, cut down to what the networks see."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from cardioseg.anatomy import CHAMBERS, LANDMARKS, LUMEN, VALVE_TYPES
from cardioseg.geometry.frame import Array, Frame, plane_through
from cardioseg.geometry.masks import signed_distance
from cardioseg.geometry.volume import Grid, Volume
from cardioseg.measure.chambers import volume_key
from cardioseg.networks.sampling import binned
from cardioseg.results import Result, ValveResult
from cardioseg.simulation.fields import Field
from cardioseg.simulation.heart import Cavities
from cardioseg.tensors import to_array, to_tensor
from cardioseg.training.samples import UNKNOWN_TYPE
from cardioseg.valve import checks, views

_NEAR_MM, _FAR_MM, _FAR_SPACING_MM = 50.0, 170.0, 1.4
_CAVITY_SPACING_MM, _CAVITY_MARGIN_MM = 2.0, 25.0
_ENDS_MM = 1.5


@dataclass(frozen=True, eq=False)
class Example:
    """`far` is the chest in voxels of up to 1.4 mm, and `scan` the grid of the whole CT."""

    far: Volume
    scan: Grid
    labels: Volume | None

    def shares(self, grid: Grid, count: int) -> Tensor:
        """The share of each voxel that each of the first labels fills, `(count, *grid.shape)`."""
        if self.labels is None:
            return torch.zeros(count, *grid.shape)
        split = 2 if grid.spacing.min() > 1.25 * self.labels.grid.spacing.min() else 1
        finer = Grid(
            tuple(split * side for side in grid.shape), grid.to_lps(np.full(3, 0.5 / split - 0.5)), grid.steps / split
        )
        labels = to_tensor(self.labels.nearest_on(finer).array)
        return F.avg_pool3d(torch.stack([labels == label for label in range(1, count + 1)]).float(), split)


@dataclass(frozen=True, eq=False)
class ValveExample(Example):
    """`near` is the root in the scan's own voxels. Of the eight `landmarks`, a missing ostium is NaN."""

    near: Volume
    landmarks: Array
    lumen_hu: float
    valve_type: int

    @cached_property
    def has_cusps(self) -> bool:
        return self.labels is not None and self.labels.array.max() > LUMEN.label

    @cached_property
    def root_lps(self) -> Array:
        assert self.labels
        return self.labels.thinned(0.8).filled_lps()

    @cached_property
    def _extent(self) -> tuple[Frame, float, float]:
        annulus = plane_through(self.landmarks[:3], above_lps=self.landmarks[3:6].mean(axis=0))
        heights = annulus.height(self.root_lps)
        return annulus, heights.min() + _ENDS_MM, heights.max() - _ENDS_MM

    def known(self, grid: Grid) -> Tensor:
        """Where the labels tell lumen from all else. The lumen goes on beyond both ends of the labelled root."""
        if self.labels is None:
            return torch.zeros(grid.shape)
        annulus, low, high = self._extent
        heights = np.tensordot(annulus.normal.astype(np.float32), grid.points(), 1) - annulus.origin @ annulus.normal
        return to_tensor(((heights > low) & (heights < high)).astype(np.float32))


@dataclass(frozen=True, eq=False)
class HeartExample(Example):
    """`whole` has the keys of the chambers that are labelled, and not cut by the edge of the scan."""

    whole: frozenset[str]

    @cached_property
    def cavities(self) -> Cavities:
        assert self.labels
        grid = Grid.around(self.labels.grid.corners(), np.eye(3), _CAVITY_SPACING_MM, margin_mm=_CAVITY_MARGIN_MM)
        distances, centres = [], []
        for share in to_array(self.shares(grid, len(CHAMBERS))):
            edge = (share > 0) & (share < 1)
            distances.append(np.where(edge, (0.5 - share) * _CAVITY_SPACING_MM, signed_distance(share > 0.5, grid)))
            centres.append(grid.to_lps(np.argwhere(share >= share.max()).mean(axis=0)))
        field = Field.of(distances, grid)
        return Cavities(field, field, np.array(centres))


def example_of(ct: Volume, result: Result) -> Example:
    """Of a case that has passed the data set's checks."""
    labels = result.labels.trimmed(1) if result.labels and result.labels.array.any() else None
    if not isinstance(result, ValveResult):
        assert labels
        whole = frozenset(c.key for c in CHAMBERS if result.measurements[volume_key(c)].value is not None)
        return HeartExample(_far(ct, labels.grid.corners().mean(axis=0)), ct.grid, _copied(labels.thinned(0.8)), whole)
    points = np.array([result.landmarks_lps.get(name, np.full(3, np.nan)) for name in LANDMARKS])
    middle = points[:6].mean(axis=0)
    near = ct.part(ct.grid.box(middle[None], margin_mm=_NEAR_MM * max(views.zoom(points), 1)))
    lumen_hu = max(checks.lumen_attenuation(ct, points) or 0, checks.LEAST_LUMEN_HU)
    kind = VALVE_TYPES.index(result.valve_type) if result.valve_type else UNKNOWN_TYPE
    return ValveExample(_far(ct, middle), ct.grid, labels and _copied(labels), _copied(near), points, lumen_hu, kind)


def _copied(volume: Volume) -> Volume:
    """So that the whole, of which it is a view, can be freed."""
    return Volume(volume.array.copy(), volume.grid)


def _far(ct: Volume, middle_lps: Array) -> Volume:
    part = ct.part(ct.grid.box(middle_lps[None], margin_mm=_FAR_MM))
    means = binned(part, np.maximum(_FAR_SPACING_MM // part.grid.spacing, 1).astype(int))
    return Volume(means.array.round().astype(np.int16), means.grid)
