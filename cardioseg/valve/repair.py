"""Post-processing: one piece for each structure, no holes in a cusp, cusps joined to wall and commissures."""

from contextlib import suppress

import numpy as np
from scipy import ndimage

from cardioseg.anatomy import COMMISSURES, CUSPS, LUMEN, NADIRS, Cusp
from cardioseg.errors import UnmeasurableError
from cardioseg.geometry.frame import Array
from cardioseg.geometry.masks import largest_piece
from cardioseg.geometry.sheet import Sheet
from cardioseg.geometry.volume import Volume
from cardioseg.measure.valve import Valve
from cardioseg.results import Landmarks

_PATCH_HALF_THICKNESS_MM = 0.55
_LONGEST_JOIN_MM = 4.0
_PIXEL_MM = 0.5
_SECTORS = 24
_STRAY_MM, _MEETING_MM, _LONGEST_MOVE_MM = 3.0, 1.2, 10.0


def repair_cusps(labels: Volume, landmarks: Landmarks) -> None:
    """Mend each cusp in place. Only lumen becomes cusp, and only cusp becomes lumen, so the root is unchanged."""
    for cusp in CUSPS:
        found = labels.mask(cusp.label)
        if not found.array.any():
            continue
        near = labels.part(labels.grid.box(found.grid.corners(), margin_mm=_LONGEST_JOIN_MM))
        _keep(near, cusp, bridge=2)
        with suppress(UnmeasurableError):  # too little to mend; its measurements will say so
            _patch(near, cusp, Valve(near, landmarks).surface(cusp).sheet)
        _keep(near, cusp, bridge=0)


def settle_commissures(labels: Volume, landmarks: Landmarks, astray: list[str]) -> dict[str, Array]:
    """Move a commissure that no cusp comes near to the closest place where its two cusps meet at the wall.

    Motion doubles the wall, and the landmark network may pick the copy that has no cusps on it.
    """
    settled, reach = dict(landmarks), 2 * round(_MEETING_MM / labels.grid.spacing.min()) + 1
    for name in set(astray) & set(COMMISSURES):
        near = labels.part(labels.grid.box(landmarks[name][None], margin_mm=_LONGEST_MOVE_MM))
        first, second = (near.array == cusp.label for cusp in CUSPS if name in cusp.commissures)
        meeting = ndimage.binary_dilation(near.array == 0) & (near.array > 0)
        meeting &= ndimage.maximum_filter(first, reach) & ndimage.maximum_filter(second, reach)
        if meeting.any():
            places = Volume(meeting, near.grid).filled_lps()
            settled[name] = places[np.linalg.norm(places - landmarks[name], axis=1).argmin()]
    return settled


def strays(labels: Volume, landmarks: Landmarks) -> list[str]:
    """The nadirs and commissures that lie far from every cusp."""
    tissue = Volume(labels.array > LUMEN.label, labels.grid).trimmed().filled_lps()
    return [
        name
        for name in NADIRS + COMMISSURES
        if np.linalg.norm(tissue - landmarks[name], axis=1).min(initial=np.inf) > _STRAY_MM
    ]


def _keep(labels: Volume, cusp: Cusp, *, bridge: int) -> None:
    mask = labels.array == cusp.label
    labels.array[mask & ~largest_piece(mask, bridge=bridge)] = LUMEN.label


def _patch(labels: Volume, cusp: Cusp, sheet: Sheet) -> None:
    """Seen from the front of its mid-surface, a cusp's holes and its gap to the wall are flat regions to fill."""
    mask = labels.array == cusp.label
    free = np.argwhere(labels.array == LUMEN.label)
    free = free[sheet.near(labels.grid.to_lps(free), _PATCH_HALF_THICKNESS_MM)]

    def flat(indices: Array) -> Array:
        return sheet.frame.to_local(labels.grid.to_lps(indices))[:, :2]

    def sector(xy: Array) -> Array:
        """Hinge-side directions from between the commissures count from 0; the margin's side is the last."""
        return np.where(xy[:, 1] < 0, np.arctan2(-xy[:, 1], xy[:, 0]) / np.pi * (_SECTORS - 1e-6), _SECTORS).astype(int)

    own, candidates = flat(np.argwhere(mask)), flat(free)
    corner = np.vstack([own, candidates]).min(axis=0) - 6.5 * _PIXEL_MM  # so that no point sits on a pixel edge
    own_pixels, pixels = (((xy - corner) / _PIXEL_MM).astype(int) for xy in (own, candidates))
    shadow = np.zeros(np.vstack([own_pixels, pixels]).max(axis=0) + 7, bool)
    shadow[tuple(own_pixels.T)] = True

    at_wall = flat(np.argwhere(mask & ndimage.binary_dilation(labels.array == 0)))
    reach = np.zeros(_SECTORS + 1)
    np.maximum.at(reach, sector(own), np.linalg.norm(own, axis=1))
    loose = (reach > 0) & (np.bincount(sector(at_wall), minlength=_SECTORS + 1) == 0)
    loose[_SECTORS] = False
    beyond = np.linalg.norm(candidates, axis=1) - reach[sector(candidates)]
    join = loose[sector(candidates)] & (beyond > -1) & (beyond < _LONGEST_JOIN_MM)

    whole = shadow.copy()
    whole[tuple(pixels[join].T)] = True
    whole = ndimage.binary_fill_holes(ndimage.binary_closing(whole, iterations=2))
    gaps = ndimage.binary_dilation(whole & ~shadow, iterations=2) & whole
    labels.array[tuple(free[join | gaps[tuple(pixels.T)]].T)] = cusp.label
    labels.array[~largest_piece(labels.array != cusp.label) & (labels.array == LUMEN.label)] = cusp.label
