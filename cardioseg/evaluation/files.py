"""An evaluation's folder: the page, the tables for spreadsheets and the summary for programs."""

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from cardioseg import __version__
from cardioseg.errors import InputError
from cardioseg.evaluation.page import page
from cardioseg.evaluation.tables import ALL, Tables
from cardioseg.io.files import write_whole
from cardioseg.io.tables import as_csv

SUMMARY, PAGE = "summary.json", "report.html"
_FORMAT = 1

Line = dict[str, Any]


def _landmarks(tables: Tables) -> Iterator[Line]:
    for stage in ("coarse", "final"):
        for group, own in tables.groups.items():
            for name, spread in own.landmarks(stage).items():
                if spread.n:
                    yield {"stage": stage, "group": group, "landmark": name} | _flat({"mm": asdict(spread)})


def _segments(tables: Tables) -> Iterator[Line]:
    for group, own in tables.groups.items():
        for key, scores in own.summary()["segments"].items():
            yield {"group": group, "structure": key} | _flat(scores)


def _measurements(tables: Tables) -> Iterator[Line]:
    for group, own in tables.groups.items():
        for key, row in own.summary()["measurements"].items():
            limits = dict(zip(("lower", "upper"), row["limits"] or (None, None), strict=True))
            yield {"group": group, "measurement": key} | _flat(row | {"limits": limits})


def _sizing(tables: Tables) -> Iterator[Line]:
    for group, own in tables.groups.items():
        yield from ({"group": group, "chart": key} | row for key, row in own.sizing.items())


def _by_case(tables: Tables) -> Iterator[Line]:
    for case in tables.cases:
        scores = _flat({f"{stage}_error_mm": own for stage, own in case.landmarks.items()})
        scores |= _flat({key: match._asdict() for key, match in case.segments.items()})
        scores |= _flat({key: {"reference": pair[0], "prediction": pair[1]} for key, pair in case.values.items()})
        scores |= {f"{key}_same": same if same is None else int(same) for key, same in case.sizes.items()}
        known = {key: None if value is None or math.isnan(value) else value for key, value in scores.items()}
        yield {"case": case.case, "job": case.job, "group": case.group, "failure": case.failure} | known


_TABLES = {
    "landmarks.csv": _landmarks,
    "segmentation.csv": _segments,
    "measurements.csv": _measurements,
    "sizing.csv": _sizing,
    "by_case.csv": _by_case,
}


def _flat(nested: Line) -> Line:
    flat: Line = {}
    for key, value in nested.items():
        flat |= {f"{key}_{inner}": part for inner, part in value.items()} if isinstance(value, dict) else {key: value}
    return flat


def require_room(folder: Path) -> None:
    """An earlier evaluation is replaced, but nothing else that has one of its names."""
    taken = [name for name in (SUMMARY, PAGE, *_TABLES) if (folder / name).exists()]
    if taken and not (SUMMARY in taken and b'"landmark_error_mm"' in (folder / SUMMARY).read_bytes()):
        raise InputError(f"{folder / taken[0]} is not of an evaluation, and would be replaced; choose another folder")


def write_evaluation(tables: Tables, remarks: Sequence[str], folder: Path) -> dict[str, Any]:
    """Returns what `summary.json` holds."""
    groups = {name: own.summary() for name, own in tables.groups.items()}
    summary = {"format": _FORMAT, "version": __version__, **groups.pop(ALL), "groups": groups, "remarks": list(remarks)}
    text = page(tables, remarks)
    folder.mkdir(parents=True, exist_ok=True)
    write_whole(folder / SUMMARY, json.dumps(summary, indent=1, allow_nan=False).encode())
    write_whole(folder / PAGE, text.encode(errors="replace"))
    for name, lines_of in _TABLES.items():
        if lines := list(lines_of(tables)):
            write_whole(folder / name, as_csv(list({key: None for line in lines for key in line}), lines))
        else:
            (folder / name).unlink(missing_ok=True)
    return summary
