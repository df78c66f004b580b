"""From the networks' probabilities to one label map, square to the annulus."""

import numpy as np

from cardioseg.anatomy import CUSPS, ROOT_EXTENT_MM
from cardioseg.geometry.frame import Frame
from cardioseg.geometry.masks import largest_piece
from cardioseg.geometry.volume import Grid, Volume
from cardioseg.valve.stages import Probabilities

SPACING_MM = 0.4
_CUSP_LEVEL = 0.5
_CUSP_AGAINST_WALL = 0.3
_ROOM_TO_EDIT_MM = 3.0
_SEAM_MM = 4.0
_SINUS_MM = 8.0


def draw_labels(root: Probabilities, cusps: Probabilities, annulus: Frame, ct_grid: Grid) -> Volume:
    """Label the root between its standard heights, as far as the scan goes, and the cusps within it."""
    grid = _grid(root, annulus)
    inside = root.on(grid)[0]
    box = grid.box(cusps.grid.corners())
    sinuses = grid.part(box)
    shares = cusps.on(sinuses)
    # The cusp network sees the wall more sharply, so it has the greater say, fading towards its view's edge.
    say = 0.9 * np.clip(cusps.grid.depth_of(sinuses) / _SEAM_MM - 0.25, 0, 1)
    # A cusp looks like the wall that it hinges on, and the network lets it run on into that, which widens the annulus.
    total, of_cusps = shares.sum(axis=0), shares[1:].sum(axis=0)
    discount = (1 - _CUSP_AGAINST_WALL) * of_cusps
    inside[box] += say * ((total - discount) / (1 - discount) - inside[box])

    heights = annulus.height(grid.to_lps(np.outer(np.arange(grid.shape[2]), [0, 0, 1])))
    low, high = _whole_heights(root, annulus)
    mask = (inside > 0.5) & (heights > low - 0.01) & (heights < high + 0.01)
    if not ct_grid.contains(grid.corners()).all():
        mask &= ct_grid.depth_of(grid) >= 0
    labels = (~largest_piece(~largest_piece(mask))).astype(np.uint8)
    tissue = (of_cusps > _CUSP_LEVEL * total) & (labels[box] > 0)
    labels[box][tissue] = np.array([cusp.label for cusp in CUSPS])[shares[1:, tissue].argmax(axis=0)]
    return Volume(labels, grid)


def _whole_heights(root: Probabilities, annulus: Frame) -> tuple[float, float]:
    """The standard heights, or less where the root leaves its network's view, whose edge would pass for a wall."""
    rim, (low, high) = annulus.height(root.rim_lps), ROOT_EXTENT_MM
    return rim[rim < _SINUS_MM].max(initial=low), rim[rim >= _SINUS_MM].min(initial=high)


def _grid(root: Probabilities, annulus: Frame) -> Grid:
    """A grid around the root, with a layer of voxel centres in the annular plane."""
    skin = annulus.to_local(root.skin_lps)
    skin = np.vstack([skin[(skin[:, 2] > ROOT_EXTENT_MM[0]) & (skin[:, 2] < ROOT_EXTENT_MM[1])], np.zeros(3)])
    low = np.floor((skin.min(axis=0) - _ROOM_TO_EDIT_MM) / SPACING_MM)
    sides = np.ceil((skin.max(axis=0) + _ROOM_TO_EDIT_MM) / SPACING_MM - low).astype(int) // 2 * 2 + 2
    return Grid(tuple(sides.tolist()), annulus.to_lps(low * SPACING_MM), annulus.axes * SPACING_MM)
