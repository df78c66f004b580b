"""Calcium in and on the root, counted on the scan's own voxels."""

import functools

import numpy as np
from scipy import ndimage

from cardioseg.geometry.frame import Array
from cardioseg.geometry.volume import Volume

_WALL_MM = 1.2
_SMALLEST_MM3 = 2.0  # anything smaller is noise
_PROBES = np.vstack([np.eye(3), -np.eye(3)]) * _WALL_MM


@functools.lru_cache(maxsize=2)  # a dragged landmark changes none of these
def deposits(ct: Volume, labels: Volume, threshold_hu: float) -> Array:
    """The centres of the voxels above the threshold that lie in the root or its wall.

    In the wall, a deposit counts only if most of it is that near. Otherwise it is contrast in a neighbour.
    """
    near = ct.part(ct.grid.box(labels.trimmed().grid.corners(), margin_mm=4))
    pieces, _ = ndimage.label(near.array > threshold_hu)
    places, piece = Volume(pieces, near.grid).filled_lps(), pieces[pieces > 0]
    root = Volume(labels.array > 0, labels.grid)
    inside, in_wall, close = np.zeros(len(places), bool), np.zeros(len(places), bool), _within_reach(root, places)
    inside[close] = root.at(places[close]) >= 0.5
    beside = close & ~inside
    for probe in _PROBES @ (labels.grid.steps / labels.grid.spacing).T:
        in_wall[beside] |= root.at(places[beside] + probe) >= 0.5
    belongs = np.bincount(piece, inside | in_wall) > 0.5 * np.bincount(piece)
    large = np.bincount(piece) * ct.grid.voxel_mm3 >= _SMALLEST_MM3
    return places[(inside | (in_wall & belongs[piece])) & large[piece]]


def _within_reach(root: Volume, places_lps: Array) -> Array:
    """Rules out at little cost most of a bright right heart, which may have a million voxels above the threshold."""
    reach = np.ceil(_WALL_MM / root.grid.spacing).astype(int) + 1
    indices = root.grid.to_index(places_lps).round().astype(int).clip(0, np.array(root.grid.shape) - 1)
    return ndimage.maximum_filter(root.array, 2 * reach + 1)[tuple(indices.T)]


def surface_image(ct: Volume, deposits_lps: Array, threshold_hu: float) -> Volume | None:
    """The scan around the deposits, with all else that reaches the threshold brought under it, for drawing them."""
    if not len(deposits_lps):
        return None
    near = ct.part(ct.grid.box(deposits_lps, margin_mm=2 * ct.grid.spacing.max()))
    hu = np.nan_to_num(near.array.astype(np.float32))
    kept, indices = np.where(hu > threshold_hu, 0, hu), tuple(near.grid.to_index(deposits_lps).round().astype(int).T)
    kept[indices] = hu[indices]
    return Volume(kept, near.grid)
