"""The chambers over the cardiac cycle: greatest and least volumes, stroke volume and ejection fraction."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cardioseg.anatomy import CHAMBERS, LA, LV, RA, RV, Chamber
from cardioseg.cycle import PINS, Cycle, Moment
from cardioseg.measure.chambers import volume_key
from cardioseg.measure.cycle import Pins, named, pinned, whole
from cardioseg.results import ChambersResult, Finding, Measurement

_VENTRICLE = {
    "edv": "End-diastolic volume",
    "esv": "End-systolic volume",
    "stroke_volume": "Stroke volume",
    "ejection_fraction": "Ejection fraction",
}
_ATRIUM = {"max_volume": "Greatest volume", "min_volume": "Least volume"}
TITLES = {
    chamber: {f"{kind}_{chamber.key}": title for kind, title in kinds.items()}
    for chamber, kinds in ((LV, _VENTRICLE), (RV, _VENTRICLE), (LA, _ATRIUM), (RA, _ATRIUM))
}

_WIDEST_GAP_PERCENT = 15.0
_FEWEST_UNTIMED = 8
_NO_SPAN = "the phases do not span the cardiac cycle"


def spans_cycle(percents: Sequence[float | None], lv_ml: Sequence[float | None]) -> bool:
    """Without times it takes a curve that ends where it began and rests near its top, as only a whole beat does."""
    if None not in percents:
        times = np.sort(np.array(percents, float) % 100)
        return bool(len(times) and np.diff(times, append=times[0] + 100).max() <= _WIDEST_GAP_PERCENT)
    if len(lv_ml) < _FEWEST_UNTIMED or None in lv_ml:
        return False
    curve = np.array(lv_ml, float)
    seam, steps = abs(curve[0] - curve[-1]), np.diff(curve)
    steepest, near_top = np.abs(steps).max(), curve > curve.max() - np.ptp(curve) / 3
    cut_off = min(-steps[0], steps[-1]) > 0.6 * steepest  # a window around end-systole begins and ends on steep slopes
    return bool(seam <= min(1.2 * steepest, 0.45 * np.ptp(curve)) and near_top.mean() >= 0.3 and not cut_off)


def chamber_cycle(moments: Sequence[Moment], results: Sequence[ChambersResult], pins: Pins) -> ChambersResult:
    fixed = pinned(moments, pins)
    lv_ml = [result.measurements[volume_key(LV)].value for result in results]
    spans = spans_cycle([moment.percent for moment in moments], lv_ml)
    measurements: dict[str, Measurement] = {}
    for chamber in CHAMBERS:
        volumes = [named(r.measurements[volume_key(chamber)], m) for r, m in zip(results, moments, strict=True)]
        measurements |= _over_cycle(chamber, moments, volumes, fixed if chamber in (LV, RV) else {}, spans)

    keys = [moment.key for moment in moments]
    chosen = {
        name: keys.index(phase) if (phase := measurements[key].phase) else fixed.get(name)
        for name, key in zip(PINS, ("esv_lv", "edv_lv"), strict=True)
    }
    shown = chosen["diastole"]
    if shown is None:
        shown = max(range(len(results)), key=lambda index: (results[index].status != "refused", lv_ml[index] or 0))
    base = results[shown]
    own = {key: m if m.unit == "m2" else named(m, moments[shown]) for key, m in base.measurements.items()}
    findings = [] if spans or base.status == "refused" else [Finding("partial_cycle", f"{_NO_SPAN.capitalize()}.")]
    cycle = Cycle(tuple(moments), tuple(results), chosen, tuple(fixed), tuple(map(volume_key, CHAMBERS)))
    by_phase = {index: results[index].findings for index in (shown, chosen["systole"]) if index is not None}
    return whole(base, cycle, own | measurements, by_phase, findings, chamber_cycle)


def _over_cycle(
    chamber: Chamber, moments: Sequence[Moment], volumes: list[Measurement], fixed: dict[str, int], spans: bool
) -> dict[str, Measurement]:
    keys, given = list(TITLES[chamber]), {i: v.value for i, v in enumerate(volumes) if v.value is not None}
    units = dict(zip(keys, ("mL", "mL", "mL", "%"), strict=False))

    def empty(reason: str) -> dict[str, Measurement]:
        return {key: Measurement(None, unit, reason) for key, unit in units.items()}

    # The very phase in which a chamber outgrows the scan would be its greatest.
    if missing := [index for index in range(len(volumes)) if index not in given]:
        return empty(f"phase {moments[missing[0]].label} has no volume: {volumes[missing[0]].reason}")
    if not spans:
        return empty(_NO_SPAN)
    fullest, emptiest = (
        fixed.get("diastole", max(given, key=given.__getitem__)),
        fixed.get("systole", min(given, key=given.__getitem__)),
    )
    if (stroke := given[fullest] - given[emptiest]) <= 0:
        return empty("the chamber is no fuller in the diastolic phase than in the systolic one")
    note = "The scan gives no R-R times; its curve is that of a whole beat" if moments[0].percent is None else None
    values = [volumes[fullest], volumes[emptiest], Measurement(stroke, "mL", note=note)]
    return dict(zip(keys, [*values, replace(values[-1], value=100 * stroke / given[fullest], unit="%")], strict=False))
