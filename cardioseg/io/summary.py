"""The content of `result.json`."""

from dataclasses import asdict
from typing import Any

import numpy as np

from cardioseg import __version__
from cardioseg.choices import Choices, valve_type_named
from cardioseg.cycle import Cycle, Moment
from cardioseg.results import (
    Body,
    ChambersResult,
    Finding,
    Landmarks,
    Measurement,
    Provenance,
    Result,
    Scan,
    ValveResult,
)

FORMAT = 1


def _rounded(measurement: Measurement) -> float | None:
    return None if measurement.value is None else round(measurement.value, 3)


def summarise(result: Result) -> dict[str, Any]:
    measurements = {}
    for key, measurement in result.measurements.items():
        measurements[key] = {"value": _rounded(measurement), "unit": measurement.unit, "reason": measurement.reason}
        measurements[key] |= {
            name: more for name in ("note", "cause", "marks", "also", "phase") if (more := getattr(measurement, name))
        }
        if result.automatic and result.is_edited(key):
            measurements[key]["automatic"] = _rounded(result.automatic.measurements[key])
    summary = {
        "format": FORMAT,
        "version": __version__,
        "status": result.status,
        "edited": result.edited,
        "findings": [asdict(finding) for finding in result.findings],
        "measurements": measurements,
    }
    if isinstance(result, ValveResult):
        summary |= {
            "landmarks_lps_mm": _lists(result.landmarks_lps),
            "coarse_landmarks_lps_mm": _lists(result.coarse_landmarks_lps),
            "scanner_axes_lps": result.scan.axes.T.tolist(),
            "valve_type": result.valve_type and result.valve_type.key,
            "found_valve_type": result.found_type and result.found_type.key,
            "choices": result.choices.plain(),
        }
    elif isinstance(result, ChambersResult):
        summary |= {
            "points_lps_mm": _lists(result.points_lps),
            "stray_points": result.strays,
            "hints_lps_mm": _lists(result.hints_lps),
            "withheld": result.withheld,
            "body": result.body and asdict(result.body),
        }
    return summary | (_of_cycle(result.cycle) if result.cycle else {}) | asdict(result.provenance)


def _of_cycle(cycle: Cycle) -> dict[str, Any]:
    return {
        "phases": [
            asdict(moment)
            | {"folder": cycle.folder_name(index), "status": result.status}
            | {"values": {key: _rounded(result.measurements[key]) for key in cycle.curves}}
            for index, (moment, result) in enumerate(zip(cycle.moments, cycle.results, strict=True))
        ],
        "chosen_phases": {name: None if i is None else cycle.moments[i].key for name, i in cycle.chosen.items()},
        "pinned_phases": cycle.pinned,
    }


def cycle_from_summary(summary: dict[str, Any]) -> tuple[list[Moment], dict[str, str]]:
    """The phases, and the keys of those that were pinned."""
    moments = [Moment(phase["key"], phase["label"], phase["percent"]) for phase in summary["phases"]]
    return moments, {name: summary["chosen_phases"][name] for name in summary["pinned_phases"]}


def valve_from_summary(summary: dict[str, Any]) -> ValveResult:
    """All of a result but its labels, grid and contour."""
    return ValveResult(
        *_shared(summary),
        landmarks_lps=_arrays(summary["landmarks_lps_mm"]),
        coarse_landmarks_lps=_arrays(summary["coarse_landmarks_lps_mm"]),
        scan=Scan(axes=np.array(summary["scanner_axes_lps"]).T),
        choices=Choices().but(**summary["choices"]),
        found_type=summary["found_valve_type"] and valve_type_named(summary["found_valve_type"]),
    )


def chambers_from_summary(summary: dict[str, Any]) -> ChambersResult:
    """All of a result but its labels and grid."""
    return ChambersResult(
        *_shared(summary),
        points_lps=_arrays(summary["points_lps_mm"]),
        strays={key: tuple(indices) for key, indices in summary["stray_points"].items()},
        hints_lps=_arrays(summary["hints_lps_mm"]),
        withheld=summary["withheld"],
        body=summary["body"] and Body(**summary["body"]),
    )


def _shared(summary: dict[str, Any]) -> tuple[Provenance, dict[str, Measurement], tuple[Finding, ...]]:
    if summary["format"] != FORMAT:
        raise ValueError(f"format {summary['format']} needs a newer CardioSeg")
    return (
        Provenance(summary["job"], summary["inputs"], summary["weights"], summary["settings"]),
        {key: _measurement(stored) for key, stored in summary["measurements"].items()},
        tuple(Finding(f["code"], f["message"], tuple(f["withholds"])) for f in summary["findings"]),
    )


def _measurement(stored: dict[str, Any]) -> Measurement:
    more: dict[str, Any] = {name: stored.get(name) for name in ("note", "cause", "phase")}
    more |= {name: tuple(stored.get(name, ())) for name in ("marks", "also")}
    return Measurement(stored["value"], stored["unit"], stored["reason"], **more)


def _lists(positions: Landmarks) -> dict[str, list[Any]]:
    return {name: points.tolist() for name, points in positions.items()}


def _arrays(positions: dict[str, list[Any]]) -> Landmarks:
    return {name: np.array(points, float) for name, points in positions.items()}
