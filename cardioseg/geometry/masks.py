"""Pieces, distances and borders of shapes that are given by voxels."""

import numpy as np
from scipy import ndimage

from cardioseg.geometry.frame import Array
from cardioseg.geometry.volume import Grid, Volume


def largest_piece(mask: Array, *, bridge: int = 0) -> Array:
    """The largest connected part of a mask. Parts up to `2 * bridge` voxels apart count as one."""
    pieces, count = ndimage.label(ndimage.maximum_filter(mask, 2 * bridge + 1) if bridge else mask)
    if count < 2:
        return mask
    return mask & (pieces == np.bincount(pieces[mask]).argmax())


def signed_distance(mask: Array, grid: Grid) -> Array:
    """Millimetres from each voxel's centre to the mask's border, negative inside."""
    outside = ndimage.distance_transform_edt(~mask, sampling=grid.spacing)
    inside = ndimage.distance_transform_edt(mask, sampling=grid.spacing)
    half = grid.spacing.mean() / 2
    return np.where(mask, half - inside, outside - half)


def border_lps(field: Volume) -> Array:
    """The places `(n, 3)` between neighbouring voxels where a field changes its sign."""
    values, inside, found = field.array, field.array > 0, []
    for step in np.eye(3, dtype=int):
        here, there = tuple(slice(None, -1 if s else None) for s in step), tuple(slice(s, None) for s in step)
        cells = np.nonzero(inside[here] != inside[there])
        first, second = values[here][cells], values[there][cells]
        found.append(np.column_stack(cells) + np.outer(first / (first - second), step))
    return field.grid.to_lps(np.vstack(found))


def surface_lps(labels: Volume, label: int) -> Array:
    """The middle of every face between a voxel with this label and one without."""
    mask = labels.mask(label)
    return border_lps(Volume(np.pad(mask.array, 1) - 0.5, mask.grid.padded(1)))
