"""What both jobs share in making one result of a scan's phases."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

from cardioseg.cycle import PINS, Cycle, Moment
from cardioseg.io import case
from cardioseg.io.summary import cycle_from_summary
from cardioseg.results import Finding, Measurement, Result

R = TypeVar("R", bound=Result)
Pins = Mapping[str, str | None]
"""The key of the phase that the user has chosen as `systole`, and as `diastole`."""
Combine = Callable[[Sequence[Moment], Sequence[R], Pins], R]


def pinned(moments: Sequence[Moment], pins: Pins) -> dict[str, int]:
    """The index of each phase that the user has chosen."""
    return {name: index for name in PINS for index, moment in enumerate(moments) if moment.key == pins.get(name)}


def named(measurement: Measurement, moment: Moment) -> Measurement:
    """The value, saying which phase it is from."""
    note = ". ".join(filter(None, [f"Phase {moment.label}", measurement.note]))
    return replace(measurement, note=note, phase=moment.key)


def checksum_of_all(checksums: Iterable[str]) -> str:
    return hashlib.sha256(" ".join(checksums).encode()).hexdigest()


def whole(
    base: R,
    cycle: Cycle,
    measurements: Mapping[str, Measurement],
    by_phase: Mapping[int, Iterable[Finding]],
    findings: Iterable[Finding],
    combine: Combine[R],
) -> R:
    """One phase's result, made to stand for the cycle. It has the findings of the phases that count, and its own."""
    results, moments = cycle.results, cycle.moments
    labels: dict[Finding, list[str]] = defaultdict(list)
    for index, own in by_phase.items():
        for finding in own:
            labels[finding].append(moments[index].label)
    found = [
        finding if len(where) == len(by_phase) else replace(finding, message=f"In phase {where[0]}, {finding.clause}.")
        for finding, where in labels.items()
    ]
    lost: dict[str, list[str]] = defaultdict(list)
    for moment, result in zip(moments, results, strict=True):
        if result.status == "refused" != base.status:
            lost[result.findings[0].clause if result.findings else "nothing was drawn"].append(moment.key)
    found += [Finding("phases_missing", f"No result in phase {', '.join(keys)}: {why}.") for why, keys in lost.items()]

    phases = [f"{name} {moments[index].label}" for name, index in cycle.chosen.items() if index is not None]
    settings = {**base.provenance.settings, "phase": ", ".join(phases) or f"{len(moments)} phases"}
    inputs = {"ct": checksum_of_all(result.provenance.inputs.get("ct", "") for result in results)}
    automatic = None
    if cycle.pinned or any(result.automatic for result in results):
        automatic = combine(moments, [result.automatic or result for result in results], {})  # type: ignore[misc]
    return replace(
        base,
        provenance=replace(base.provenance, inputs=inputs, settings=settings),
        measurements=measurements,
        findings=(*found, *findings),
        automatic=automatic,
        cycle=cycle,
    )


def reopened(
    case_folder: Path, name: str, open_one: Callable[[Path], R], parse: Callable[[Any], R], combine: Combine[R]
) -> R | None:
    """The cycle that is saved there, made anew from its phases' folders. None if the result is of one phase."""
    folder = case.job_folder(case_folder, name)
    if not (summary := case.find_summary(folder)) or "phases" not in summary:
        return None
    moments, pins = case.parsed_summary(folder, name, cycle_from_summary)
    folders = [folder / Cycle.folder_name(index) for index in range(len(moments))]
    results = [
        open_one(own) if (own / case.SEGMENTATION).exists() else case.parsed_summary(own, name, parse)
        for own in folders
    ]
    return combine(moments, results, pins)
