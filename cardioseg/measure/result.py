"""Putting a valve's measurements and findings together into a result."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from cardioseg.anatomy import COMMISSURES, OSTIA
from cardioseg.choices import Choices
from cardioseg.errors import UnmeasurableError
from cardioseg.geometry.volume import Volume
from cardioseg.io.hounsfield import without_padding
from cardioseg.measure.catalogue import ENTRIES, Entry
from cardioseg.measure.checks import BEYOND_CONFIRMING, OVERRULED, checked, of_series
from cardioseg.measure.parts import EVERYTHING
from cardioseg.measure.valve import Valve
from cardioseg.results import Finding, Landmarks, Measurement, Provenance, Scan, ValveResult

SET_BY_READER = "set_by_reader"
_VALUES_MISSING = "values_missing"
SEGMENTS_CHANGED = Finding(
    "segments_changed",
    "The segmentation file was changed after the job wrote it, so the automatic segments are not known.",
)


def _take(entry: Entry, valve: Valve) -> Measurement:
    try:
        return replace(entry.recipe(valve), unit=entry.unit)
    except UnmeasurableError as error:
        return Measurement(None, entry.unit, str(error), cause=error.code)


def _doubts(parts: Sequence[str], findings: Sequence[Finding]) -> list[Finding]:
    return [finding for finding in findings if not set(finding.withholds).isdisjoint(parts)]


def doubt_about(parts: Sequence[str], findings: Sequence[Finding], choices: Choices) -> Finding | None:
    """The finding that withholds what rests on these parts, if the reader has not overruled it or cannot."""
    doubts = sorted(_doubts(parts, findings), key=lambda finding: finding.code not in BEYOND_CONFIRMING)
    return next(
        (d for d in doubts if d.code in BEYOND_CONFIRMING or not (choices.confirmed or d.code == OVERRULED)), None
    )


def _judged(entry: Entry, valve: Valve, findings: Sequence[Finding], known: Measurement | None) -> Measurement:
    if doubt := doubt_about(entry.needs, findings, valve.choices):
        return Measurement(None, entry.unit, f"withheld: {doubt.clause}", cause=doubt.code)
    doubts = _doubts(entry.needs, findings)
    if known and known.value is not None and (SET_BY_READER in known.marks) == bool(doubts):
        return known
    taken = _take(entry, valve)
    if not doubts or taken.value is None:
        return taken
    note = ". ".join(filter(None, ["Set by the reader, despite the findings", taken.note]))
    return replace(taken, note=note, marks=(*taken.marks, SET_BY_READER))


def measure(
    valve: Valve, findings: Sequence[Finding] = (), known: Mapping[str, Measurement] | None = None
) -> dict[str, Measurement]:
    """Every value, or those `known` to hold still. One that is in doubt or cannot be had is empty, with its reason."""
    return {key: _judged(entry, valve, findings, (known or {}).get(key)) for key, entry in ENTRIES.items()}


def measured(
    valve: Valve,
    provenance: Provenance,
    findings: Sequence[Finding] = (),
    known: Mapping[str, Measurement] | None = None,
) -> ValveResult:
    found = checked(valve, tuple(finding for finding in findings if finding.code != _VALUES_MISSING))
    measurements, annulus = measure(valve, found, known), None
    if empty := sum(measurement.cause == UnmeasurableError.code for measurement in measurements.values()):
        found.append(Finding(_VALUES_MISSING, f"Values that could not be measured, each with its reason: {empty}."))
    with suppress(UnmeasurableError):  # the perimeter carries the reason
        annulus = valve.annulus
    return ValveResult(
        provenance,
        measurements,
        tuple(found),
        valve.labels,
        valve.scan.grid or valve.labels.grid,
        valve.landmarks,
        annulus=annulus,
        scan=valve.scan,
        choices=valve.choices,
        found_type=valve.found_type,
    )


def standing(earlier: ValveResult, landmarks: Landmarks) -> list[Finding]:
    """Its findings. A doubt about a commissure or an ostium alone withholds nothing once a reader has moved that."""

    def is_settled(finding: Finding) -> bool:
        name, *others = finding.withholds or ("",)
        if others or name not in COMMISSURES + OSTIA or name not in landmarks:
            return False
        return not np.allclose(landmarks[name], earlier.landmarks_lps.get(name, np.inf), rtol=0, atol=0.01)

    return [replace(finding, withholds=()) if is_settled(finding) else finding for finding in earlier.findings]


def remeasured(
    earlier: ValveResult, valve: Valve, *, edited: bool = False, known: Mapping[str, Measurement] | None = None
) -> ValveResult:
    """Measure a valve in the place of an earlier result, whose origin, scan and findings stand."""
    valve = replace(valve, scan=earlier.scan, found_type=earlier.found_type)
    result = measured(valve, earlier.provenance, standing(earlier, valve.landmarks), known)
    return replace(result, coarse_landmarks_lps=earlier.coarse_landmarks_lps, automatic=earlier if edited else None)


def refused(provenance: Provenance, reasons: Sequence[Finding]) -> ValveResult:
    """Should a reader go on by hand, the reasons withhold every value until they confirm."""
    first = reasons[0]
    empty = {key: Measurement(None, entry.unit, first.message, cause=first.code) for key, entry in ENTRIES.items()}
    return ValveResult(provenance, empty, tuple(replace(reason, withholds=EVERYTHING) for reason in reasons))


def opened_for_reader(refusal: ValveResult, ct: Volume) -> ValveResult:
    """A refused scan as a valve without labels, and with the coarse landmarks if there are any, to go on from."""
    labels = Volume.blank(ct.grid)
    return remeasured(
        replace(
            refusal, scan=Scan.around(without_padding(ct), labels), findings=(*refusal.findings, *of_series(ct.tags))
        ),
        Valve(labels, refusal.coarse_landmarks_lps),
    )


def valve_of(result: ValveResult) -> Valve:
    """What a result that is not a refusal was measured from."""
    assert result.labels
    contour = result.edited_annulus_lps
    return Valve(result.labels, result.landmarks_lps, contour, result.scan, result.choices, result.found_type)
