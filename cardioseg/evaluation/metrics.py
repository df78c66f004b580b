"""Overlap, surface distance and landmark error between a result and its reference."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree, distance

from cardioseg.anatomy import CHAMBERS, LANDMARKS
from cardioseg.geometry.frame import Array
from cardioseg.geometry.volume import Volume
from cardioseg.results import Landmarks

Within = Callable[[Array], Array]
"""Which of some points `(..., 3)` are scored."""


class Match(NamedTuple):
    """`hausdorff_mm` runs one way, from the prediction to the reference. Distances are NaN if either is empty."""

    dice: float
    surface_distance_mm: float = np.nan
    hausdorff_mm: float = np.nan
    hausdorff_95_mm: float = np.nan


def dice(first: Array, second: Array) -> float:
    """The overlap of two masks; NaN if both are empty."""
    either = first | second
    return 1 - float(distance.dice(first[either], second[either])) if either.any() else np.nan


def on_one_grid(reference: Volume, prediction: Volume) -> tuple[Volume, Volume]:
    """The reference's voxels, as far as either has labels."""
    both = reference.trimmed().grid
    both = both.grown_to(prediction.trimmed().grid.corners()) if prediction.array.any() else both
    return reference.nearest_on(both), prediction.nearest_on(both)


def match(reference: Array, prediction: Array, on: Volume, within: Within | None = None) -> Match:
    """Two masks on the grid of `on`. Distances are between the centres of surface voxels, those with a free face.

    Where `within` cuts the masks, the cut is no surface.
    """
    box = Volume(reference | prediction, on.grid).filled_box()
    grid, masks = on.grid.part(box), (reference[box], prediction[box])
    surfaces = [grid.to_lps(np.argwhere(mask & ~ndimage.binary_erosion(mask))) for mask in masks]
    scored = within(np.moveaxis(grid.points(), 0, -1)) if within else True
    overlap = dice(masks[0] & scored, masks[1] & scored)
    starts = [points[within(points)] if within else points for points in surfaces]
    if not all(map(len, starts)):
        return Match(overlap)
    missed, added = (KDTree(goal).query(start)[0] for start, goal in zip(starts, surfaces[::-1], strict=True))
    ninety_fifth = max(np.percentile(missed, 95), np.percentile(added, 95))
    return Match(overlap, float(np.append(missed, added).mean()), float(added.max()), float(ninety_fifth))


def chamber_dice(reference: Volume, prediction: Volume) -> dict[str, float]:
    wanted, found = on_one_grid(reference, prediction)
    return {chamber.key: dice(wanted.array == chamber.label, found.array == chamber.label) for chamber in CHAMBERS}


def landmark_errors(reference: Landmarks, prediction: Landmarks) -> dict[str, float]:
    """The distance in millimetres for each of the eight landmarks that both have."""
    shared = [name for name in LANDMARKS if name in reference and name in prediction]
    return {name: float(np.linalg.norm(prediction[name] - reference[name])) for name in shared}
