"""Reading a CT, or a network's output, on another grid."""

import functools

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from cardioseg.anatomy import SOFT_TISSUE_HU
from cardioseg.geometry.frame import Array
from cardioseg.geometry.volume import Grid, Volume
from cardioseg.tensors import to_tensor

AIR_HU = -1000.0
_DENSEST_HU = 3071
_VOXELS_AT_ONCE = 1 << 18


def resample(values: Tensor, source: Grid, target: Grid) -> Tensor:
    """Interpolate channels `(c, *source.shape)` linearly. Beyond the source they are 0."""
    scale = 2 / np.array(source.shape)
    matrix = (scale[:, None] * np.linalg.solve(source.steps, target.steps))[::-1]
    offset = ((source.to_index(target.origin) + 0.5) * scale - 1)[::-1]
    a, b, c = (
        torch.arange(side, device=values.device)[:, None] * values.new_tensor(step.tolist())
        for side, step in zip(target.shape, matrix.T, strict=True)
    )
    where = (a[:, None] + b + values.new_tensor(offset.tolist()))[:, :, None] + c
    # In 3D, torch's threads share out the batch and nothing else.
    parts = 2 if target.shape[0] % 2 == 0 else 1
    batch = values.expand(parts, *values.shape)
    read = F.grid_sample(batch, where.view(parts, -1, *where.shape[1:]), align_corners=False)
    return read.transpose(0, 1).reshape(len(values), *target.shape)


def view(ct: Volume, grid: Grid, device: torch.device) -> Tensor:
    """The CT in HU on a grid, with air beyond the scan. Only the part under the grid is touched.

    Voxels much smaller than the grid's are averaged first, three to five of them an axis, to keep noise down.
    """
    ct = ct.upright()  # so that the same voxels are averaged in any voxel order
    ratio = grid.spacing.min() / ct.grid.spacing
    box = ct.grid.box(grid.corners(), margin_mm=2.5 * grid.spacing.max())
    strides = np.maximum(ratio // 3, 1).astype(int)
    part = ct.part(
        tuple(slice(piece.start, piece.stop, int(stride)) for piece, stride in zip(box, strides, strict=True))
    )
    if not part.array.size:
        return torch.full(grid.shape, AIR_HU, device=device)
    factors = np.clip(ratio / strides + 0.25, 1, part.grid.shape).astype(int)
    means = binned(part, factors)
    return resample(to_tensor(means.array).to(device).sub_(AIR_HU)[None], means.grid, grid)[0].add_(AIR_HU)


def binned(ct: Volume, factors: Array) -> Volume:
    """Means of whole blocks, of values held between air and metal. A long scan is never copied whole."""
    shape = np.array(ct.grid.shape) // factors
    hu = ct.array[tuple(slice(side) for side in shape * factors)]
    means, layers = np.empty(shape, np.float32), max(_VOXELS_AT_ONCE // (hu[0].size * factors[0]), 1)
    kind = np.int16 if hu.dtype == np.int16 and factors[0] * _DENSEST_HU < 2**15 else np.float32  # for the first sums
    for start in range(0, len(means), layers):
        block = hu[start * factors[0] : (start + layers) * factors[0]].astype(kind, order="C")
        if kind is np.float32:
            np.fmax(block, AIR_HU, out=block)  # which takes air for NaN
        block.clip(kind(AIR_HU), kind(_DENSEST_HU), out=block)
        for axis, factor in enumerate(factors):
            lead = (slice(None),) * axis
            block = functools.reduce(np.add, (block[(*lead, slice(first, None, factor))] for first in range(factor)))
            block = block.astype(np.float32, copy=False)
        np.divide(block, np.float32(factors.prod()), out=means[start : start + layers])
    return Volume(means, ct.grid.binned(factors))


def absolute_greys(hu: Tensor) -> Tensor:
    """A grey scale for any contrast. It keeps fat apart from muscle and tames bone."""
    return torch.asinh((hu.clamp(AIR_HU, 1500) - SOFT_TISSUE_HU) / 150) * 0.8
