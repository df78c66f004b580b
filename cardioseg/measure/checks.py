"""Whether the image, and anatomy, bear out what is drawn. These checks run again after every edit."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress

import numpy as np
from scipy.spatial import KDTree

from cardioseg.anatomy import COMMISSURES, CUSPS, LANDMARK_TITLES, OSTIA, PROSTHESIS, TRICUSPID, TWO_SINUS
from cardioseg.errors import UnmeasurableError
from cardioseg.geometry.curves import length
from cardioseg.io.choice import THIN_MM
from cardioseg.measure.parts import CALCIUM, CONTOUR, CUSP_COUNT, EVERYTHING, SIZING, SUPINE
from cardioseg.measure.valve import Valve
from cardioseg.results import Finding

_WEAK_LUMEN_HU = 250.0
_TOO_THICK_MM = 2.01
_BLURRED_MM, _TOO_BLURRED_MM = 1.8, 2.6
_MOST_MOTTLING = 0.115
_METAL_HU, _LEAST_METAL_MM3, _NEAR_METAL_MM = 2800.0, 2.0, 10.0
_PERIMETERS_MM, _MOST_ECCENTRIC = (45.0, 120.0), 0.5
_HEIGHTS_MM = dict.fromkeys(COMMISSURES, (5.0, 42.0)) | dict.fromkeys(OSTIA, (1.0, 40.0))
_CUSP_SURFACES = tuple(cusp.key for cusp in CUSPS)

BEYOND_CONFIRMING = ("bicuspid", "not_native", "metal", "not_supine")
"""Findings whose values no reader can vouch for."""
OVERRULED = "type_overruled"
"""The finding that a reader has already answered, so it only marks its values."""
UNCERTAIN_TYPE = "uncertain_type"


def _valve_type(valve: Valve) -> Iterator[Finding]:
    verdict = f"The valve {'is set as' if valve.choices.valve_type else 'looks'} {valve.type.name.lower()}."
    found = valve.found_type or TRICUSPID
    if found not in (valve.type, TRICUSPID):
        message = f"The valve looks {found.name.lower()}, but is set as {valve.type.name.lower()}."
        yield Finding(OVERRULED, message, EVERYTHING if found is PROSTHESIS else (CUSP_COUNT,))
    if valve.type.is_bicuspid:
        yield Finding("bicuspid", verdict, (CUSP_COUNT,))
    if valve.type is TWO_SINUS:
        yield Finding("two_hinges", "Two hinges do not fix the annular plane's tilt, so check it.", (SIZING,))
    if valve.type is PROSTHESIS:
        yield Finding("not_native", verdict, (CUSP_COUNT, SIZING, CALCIUM, *_CUSP_SURFACES))


def implausible(valve: Valve) -> Iterator[tuple[str, str]]:
    """The annulus and the landmarks that no adult has, each with what is wrong with it."""
    with suppress(UnmeasurableError):
        for name, (lowest, highest) in _HEIGHTS_MM.items():
            if name in valve.landmarks:
                height = valve.annular_plane.height(valve.landmarks[name])
                if not lowest <= height <= highest:
                    yield name, f"the {LANDMARK_TITLES[name]} is at a height of {height:.0f} mm"
        perimeter = length(valve.annulus_section.loop_lps)
        least, greatest = map(length, valve.annulus_section.extreme_chords_lps)
        if not _PERIMETERS_MM[0] <= perimeter <= _PERIMETERS_MM[1] or least < (1 - _MOST_ECCENTRIC) * greatest:
            yield CONTOUR, f"the annulus is {least:.0f} by {greatest:.0f} mm"


def _plausibility(valve: Valve) -> Iterator[Finding]:
    """A reader's own points still give their values, but no sizing."""
    for _, fault in implausible(valve):
        yield Finding("implausible", f"The anatomy is implausible: {fault}.", (SIZING,))


def _slices(valve: Valve) -> Iterator[Finding]:
    return _thick("thick_slices", valve.scan.grid.spacing.max() if valve.scan.grid else 0)


def _thick(code: str, thickness_mm: float) -> Iterator[Finding]:
    if thickness_mm > _TOO_THICK_MM:
        message = f"Slices of {thickness_mm:.1f} mm cannot show a cusp, or size a valve."
        yield Finding(code, message, (*_CUSP_SURFACES, SIZING))
    elif thickness_mm > THIN_MM:
        yield Finding(code, f"Voxels of {thickness_mm:.1f} mm are too coarse to show the cusps well.")


def _contrast(valve: Valve) -> Iterator[Finding]:
    if (lumen := valve.blood.median_hu) < _WEAK_LUMEN_HU:
        yield Finding("weak_contrast", f"Contrast in the root is weak ({lumen:.0f} HU), so borders are uncertain.")


def _cusps(valve: Valve) -> Iterator[Finding]:
    if unseen := valve.blood.unseen:
        names = " or the ".join(cusp.name.lower() for cusp in unseen)
        yield Finding("cusp_not_visible", f"The image does not show the {names}.", tuple(cusp.key for cusp in unseen))


def _motion(valve: Valve) -> Iterator[Finding]:
    width = valve.edge_width_mm
    severe = (SIZING, CALCIUM, *_CUSP_SURFACES)
    if valve.blood.mottling > _MOST_MOTTLING:
        yield Finding("motion", "The lumen is patchy, as from motion or streaks.", severe)
    elif width is None:
        raise UnmeasurableError("too little of the wall shows")
    elif width > _BLURRED_MM:
        message = f"The wall is smeared over {width:.1f} mm, as by motion."
        yield Finding("motion", message, severe if width > _TOO_BLURRED_MM else (SIZING,))


def _metal(valve: Valve) -> Iterator[Finding]:
    ct = valve.scan.require_voxels()
    ct = ct.part(ct.grid.box(valve.root.grid.corners(), margin_mm=_NEAR_METAL_MM))
    if not (dense := ct.array > _METAL_HU).any():
        return
    gaps = KDTree(valve.root.thinned(1.2).filled_lps()).query(ct.grid.to_lps(np.argwhere(dense)))[0]
    touching, near = (np.sum(gaps < reach) * ct.grid.voxel_mm3 >= _LEAST_METAL_MM3 for reach in (3, _NEAR_METAL_MM))
    if touching:
        yield Finding("metal", "Metal or undiluted contrast at the root cannot be told from calcium.", (CALCIUM,))
    elif near:
        yield Finding("metal", "Metal or undiluted contrast lies near the root, and its streaks may mislead.")


Check = Callable[[Valve], Iterator[Finding]]
_ALWAYS: dict[Check, tuple[str, ...]] = {
    _valve_type: ("bicuspid", "two_hinges", "not_native", OVERRULED),
    _plausibility: ("implausible",),
}
_WITH_GRID: dict[Check, tuple[str, ...]] = {_slices: ("thick_slices",)}
_WITH_VOXELS: dict[Check, tuple[str, ...]] = {
    _contrast: ("weak_contrast",),
    _motion: ("motion",),
    _cusps: ("cusp_not_visible",),
    _metal: ("metal",),
}


def checked(valve: Valve, earlier: tuple[Finding, ...]) -> list[Finding]:
    """The findings as they now stand. An earlier one stays unless its check can run again."""
    checks = _ALWAYS | (_WITH_GRID if valve.scan.grid else {}) | (_WITH_VOXELS if valve.scan.voxels else {})
    findings = [finding for finding in earlier if not (finding.code == UNCERTAIN_TYPE and valve.choices.valve_type)]
    for check, codes in checks.items():
        with suppress(UnmeasurableError):
            findings = [*(finding for finding in findings if finding.code not in codes), *check(valve)]
    return findings


def of_series(tags: Mapping[str, str]) -> Iterator[Finding]:
    """What only a scan's header tells."""
    yield from _thick("overlapping_slices", float(tags.get("slice_thickness_mm", 0)))
    if (position := tags.get("patient_position", "HFS")) not in ("HFS", "FFS"):
        yield Finding("not_supine", f"The patient did not lie supine ({position}), as under a C-arm.", (SUPINE,))
