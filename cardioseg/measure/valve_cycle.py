"""The valve over the cardiac cycle: sizes from the largest sharp annulus, and cusps from the closed valve."""

from collections.abc import Sequence
from dataclasses import replace

from cardioseg.anatomy import CUSPS, PROSTHESIS
from cardioseg.cycle import PINS, Cycle, Moment
from cardioseg.errors import NotApplicableError, UnmeasurableError
from cardioseg.measure.catalogue import ENTRIES, GROUPS
from cardioseg.measure.cycle import Pins, named, pinned, whole
from cardioseg.measure.result import remeasured, valve_of
from cardioseg.results import Finding, Measurement, ValveResult

_OPENING, _AREA = "opening_area", "annulus_area"
_OF_CLOSED_VALVE = {entry.key for group in ("Valve", *(c.name for c in CUSPS)) for entry in GROUPS[group]} - {_OPENING}
_STILLEST_PERCENT = 75.0
_SYSTOLE_PERCENT = (10.0, 45.0)
_NOTABLY_LARGER = 1.03
_NEVER_CLOSED = "no phase shows the valve closed"


def valve_cycle(moments: Sequence[Moment], results: Sequence[ValveResult], pins: Pins) -> ValveResult:
    usable = [index for index, result in enumerate(results) if result.status != "refused"]
    prosthetic = [result for result in results if result.status == "refused" and result.found_type is PROSTHESIS]
    overruled = any(result.choices.valve_type or result.choices.confirmed for result in results)
    if not usable or (3 * len(prosthetic) >= len(results) and not overruled):  # motion can hide hardware in most phases
        cycle = Cycle(tuple(moments), tuple(results), dict.fromkeys(PINS), (), (_AREA, _OPENING))
        refusal = (prosthetic or results)[0]
        return whole(refusal, cycle, refusal.measurements, {results.index(refusal): refusal.findings}, [], valve_cycle)

    areas, openings = ([result.measurements[key].value or 0.0 for result in results] for key in (_AREA, _OPENING))
    fixed = pinned(moments, pins)
    sharp = _sharpest(results, [index for index in usable if areas[index]] or usable)
    systole = fixed.get("systole", max(sharp, key=areas.__getitem__))
    diastole = fixed.get("diastole", _closed_phase(moments, results, systole))
    closed = systole if diastole is None else diastole
    sources = dict.fromkeys(ENTRIES, systole) | dict.fromkeys(_OF_CLOSED_VALVE, closed)
    sources[_OPENING] = max(usable, key=openings.__getitem__) if any(openings) else systole
    judged = _of_one_type(results, [systole, closed, sources[_OPENING]])

    measurements = {key: named(judged[index].measurements[key], moments[index]) for key, index in sources.items()}
    for key in _OF_CLOSED_VALVE if diastole is None else ():
        if measurements[key].value is not None:
            measurements[key] = Measurement(None, ENTRIES[key].unit, _NEVER_CLOSED, cause=NotApplicableError.code)
    chosen = {"systole": systole, "diastole": diastole}
    cycle = Cycle(tuple(moments), tuple(results), chosen, tuple(fixed), (_AREA, _OPENING))
    own = {index: judged[index].findings for index in (systole, closed)}
    doubts = [] if "systole" in fixed else _undersized(moments, areas, sharp, systole)
    return whole(judged[systole], cycle, measurements, own, doubts, valve_cycle)


def _of_one_type(results: Sequence[ValveResult], indices: list[int]) -> dict[int, ValveResult]:
    """These phases, judged by a reader's choice in any phase, or else as bicuspid if one of them looks so."""
    chosen = next((result.choices.valve_type for result in results if result.choices.valve_type), None)
    found = next((kind for index in indices if (kind := results[index].found_type) and kind.is_bicuspid), None)

    def judged(result: ValveResult) -> ValveResult:
        if result.labels is None or (chosen or found) in (None, result.valve_type):
            return result
        valve = replace(valve_of(result), choices=result.choices.but(valve_type=chosen))
        known = {key: measurement for key, measurement in result.measurements.items() if key != "commissural_angle"}
        return remeasured(replace(result, found_type=found or result.found_type), valve, known=known)

    return {index: judged(results[index]) for index in set(indices)}


def _sharpest(results: Sequence[ValveResult], indices: list[int]) -> list[int]:
    """Those without motion, unless all have it."""
    return [index for index in indices if all(f.code != "motion" for f in results[index].findings)] or indices


def _closed_phase(moments: Sequence[Moment], results: Sequence[ValveResult], systole: int) -> int | None:
    """The one nearest to the stillest part of diastole or, where times are not known, the middle one."""
    following = [(systole + step) % len(results) for step in range(1, len(results) + 1)]
    closed = [index for index in following if results[index].measurements[_OPENING].cause == NotApplicableError.code]
    closed = closed or [index for index in following if _is_drawn_closed(results[index])]

    def distance(index: int) -> float:
        percent = moments[index].percent
        return abs(closed.index(index) - (len(closed) - 1) / 2) if percent is None else abs(percent - _STILLEST_PERCENT)

    return min(_sharpest(results, closed), key=distance, default=None)


def _is_drawn_closed(result: ValveResult) -> bool:
    """For a phase whose opening is withheld. Its other cusps may still be seen."""
    try:
        return bool(result.labels and not result.measurements[_OPENING].value and valve_of(result).orifice is None)
    except UnmeasurableError:
        return False


def _undersized(moments: Sequence[Moment], areas: list[float], sharp: list[int], systole: int) -> list[Finding]:
    first, last = _SYSTOLE_PERCENT
    percents = [moments[index].percent for index in sharp]
    if max(areas) > _NOTABLY_LARGER * areas[systole]:
        cause = f"Phase {moments[areas.index(max(areas))].label} has a larger annulus but is blurred"
    elif not any(percent is None or first <= percent <= last for percent in percents):
        cause = "No sharp phase is systolic"
    else:
        return []
    return [Finding("no_systole", f"{cause}, so the annulus may be larger than it is measured here.")]
