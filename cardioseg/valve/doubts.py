"""What the networks themselves leave in doubt: where their answers disagree, spread out or lack a counterpart."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from cardioseg.anatomy import LANDMARK_TITLES, LANDMARKS, NADIRS, OSTIA, PROSTHESIS, TRICUSPID, VALVE_TYPES, ValveType
from cardioseg.errors import UnmeasurableError
from cardioseg.geometry.curves import length
from cardioseg.geometry.frame import Array
from cardioseg.geometry.volume import Volume
from cardioseg.measure import rings
from cardioseg.measure.checks import UNCERTAIN_TYPE, implausible
from cardioseg.measure.parts import CONTOUR, EVERYTHING
from cardioseg.measure.valve import Valve
from cardioseg.measure.wall import artery_hu
from cardioseg.results import Finding
from cardioseg.valve.stages import Detection

_SURELY_PROSTHETIC, _SURELY_BICUSPID, _SUSPECTED = 0.5, 0.75, 0.3
_LEAST_CONFIDENCE, _LOST_CONFIDENCE = 0.85, 0.5
_FARTHEST_COARSE_MM = 8.0
_LEAST_ARTERY_SHARE = 0.2
_LEAST_NADIR_CONFIDENCE, _MOST_NADIR_SCATTER_MM, _FARTHEST_COARSE_NADIRS_MM = 0.9, 1.0, 4.3
_MOST_PERIMETER_GAP_MM, _WIDEST_EDGE_MM = 4.5, 3.3

PROSTHETIC = Finding("prosthesis", "The valve looks like a prosthesis, and only native valves are measured.")


def recognised(types: Array | None) -> tuple[ValveType | None, list[Finding]]:
    """The type, given each one's probability. Bicuspid takes more, since real closed valves can look fused."""
    if types is None:
        return None, []
    others = dict(zip(VALVE_TYPES, types, strict=True))
    atypical, prosthetic = 1 - others.pop(TRICUSPID), others.pop(PROSTHESIS)
    if prosthetic > _SURELY_PROSTHETIC:
        return PROSTHESIS, []
    if atypical > _SURELY_BICUSPID:
        return max(others, key=others.__getitem__), []
    kind = "a prosthesis" if prosthetic > atypical / 2 else "bicuspid"
    doubt = Finding(UNCERTAIN_TYPE, f"The valve is measured as tricuspid, but may be {kind}. Check its type.")
    return TRICUSPID, [doubt] if atypical > _SUSPECTED else []


def doubts(valve: Valve, coarse: Detection, fine: Detection, walls: list[Volume], astray: list[str]) -> list[Finding]:
    """`walls` are the root as its own network and the cusps' see it. No cusp comes near the landmarks `astray`."""
    faults = dict(implausible(valve))
    gaps = dict(zip(LANDMARKS, np.linalg.norm(fine.points_lps - coarse.points_lps, axis=1), strict=True))
    found, unsure = [], []
    if reason := faults.get(CONTOUR) or next(_unstable(valve, coarse, fine, walls), None):
        found.append(Finding("annulus_unreliable", f"The annulus is unreliable: {reason}.", EVERYTHING))
    for name, confidence in zip(LANDMARKS, fine.confidence, strict=True):
        lost = name not in NADIRS and (name in faults or confidence < _LOST_CONFIDENCE)
        if name in OSTIA and (lost or not _has_artery(valve, name)):
            side = "right" if name == OSTIA[0] else "left"
            found.append(Finding("ostium_not_found", f"The {side} coronary ostium was not found.", (name,)))
        elif lost:
            found.append(Finding("commissure_not_found", f"The {LANDMARK_TITLES[name]} was not found.", (name,)))
        elif confidence < _LEAST_CONFIDENCE or gaps[name] > _FARTHEST_COARSE_MM or name in astray:
            unsure.append(LANDMARK_TITLES[name])
    if unsure:
        message = f"Check these landmarks, which were hard to place: {', '.join(unsure)}."
        found.append(Finding("uncertain_landmarks", message))
    return found


def _has_artery(valve: Valve, ostium: str) -> bool:
    try:
        brightest = artery_hu(valve.scan.require_voxels(), valve.root, valve.axis, valve.landmarks[ostium])
        return brightest > valve.blood.level_hu(_LEAST_ARTERY_SHARE)
    except UnmeasurableError:
        return False


def _unstable(valve: Valve, coarse: Detection, fine: Detection, walls: list[Volume]) -> Iterator[str]:
    nadirs = fine.points_lps[:3]
    if fine.confidence[:3].mean() < _LEAST_NADIR_CONFIDENCE:
        yield "the image does not show where the cusps hinge"
    if (scatter := np.linalg.norm(fine.by_view_lps[:, :3] - nadirs, axis=-1).mean()) > _MOST_NADIR_SCATTER_MM:
        yield f"the nadirs move by {scatter:.1f} mm when the scan is turned a little"
    if (gap := np.linalg.norm(coarse.points_lps[:3] - nadirs, axis=1).mean()) > _FARTHEST_COARSE_NADIRS_MM:
        yield f"the coarse and the fine nadirs are {gap:.1f} mm apart"
    with suppress(UnmeasurableError):
        if (width := valve.edge_width_mm or 0) > _WIDEST_EDGE_MM:
            yield f"the wall is smeared over {width:.1f} mm"
        rough, sharp = (
            length(rings.section(wall, valve.annular_plane, smoothing_degrees=rings.ANNULUS_SMOOTHING_DEGREES).loop_lps)
            for wall in walls
        )
        if abs(rough - sharp) > _MOST_PERIMETER_GAP_MM:
            yield f"two networks give it perimeters of {rough:.0f} and {sharp:.0f} mm"
