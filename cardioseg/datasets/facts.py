"""What is known of each case beside its labels: its patient, site, phase and calcium."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from cardioseg.datasets.entries import Entry
from cardioseg.errors import InputError, NotApplicableError
from cardioseg.io import tables
from cardioseg.results import Result

FILE = "cases.csv"
CALCIFIED, NOT_CALCIFIED = "calcified", "not calcified"

_CALCIFIED_MM3 = 100.0
_HEADINGS = {
    "case": ("case", "caseid", "casename", "folder", "name", "id"),
    "patient": ("patient", "patientid", "subject", "subjectid"),
    "site": ("site", "centre", "center", "hospital"),
    "phase": ("phase", "cardiacphase"),
    "calcium": ("calcium", "severecalcium", "calcified", "calcification", "severecalcification"),
}
_WORDS = {
    "phase": {"systole": "es|(end)?systol(e|ic)", "diastole": "ed|(end)?diastol(e|ic)"},
    "calcium": {CALCIFIED: "y|yes|true|1|severe|calcified", NOT_CALCIFIED: "n|no|false|0|none|mild|moderate"},
}
_UNKNOWN = ("", "na", "unknown")
_ADVICE = {"phase": "systole or diastole", "calcium": "yes or no"}


@dataclass(frozen=True)
class Facts:
    """`patient` only keeps a patient's cases together, and is never written anywhere."""

    patient: str
    site: str | None = None
    phase: str | None = None
    calcium: str | None = None

    @property
    def group(self) -> str:
        return ", ".join(filter(None, [self.phase, self.calcium]))


Stated = Mapping[str, Mapping[str, str]]


def read_stated(folder: Path, cases: Collection[str]) -> Stated:
    """By case, what the data set's list says. Where it names patients, it must do so for every case."""
    if not (folder / FILE).is_file():
        return {}
    return tables.read(folder / FILE, "list of cases", partial(_parse, cases=cases))


def facts_of(entry: Entry, reference: Result, stated: Stated) -> Facts:
    """What the list leaves open is taken from the labels: an open valve is in systole."""
    said, phase, calcium = stated.get(entry.case, {}), None, None
    if opening := reference.measurements.get("opening_area"):
        closed = "diastole" if opening.cause == NotApplicableError.code else None
        phase = "systole" if opening.value is not None else closed
    if (deposits := reference.measurements.get("calcium_volume_valve")) and deposits.value is not None:
        calcium = CALCIFIED if deposits.value >= _CALCIFIED_MM3 else NOT_CALCIFIED
    phase = (entry.role if entry.phase else said.get("phase")) or phase
    patient = f"listed {said['patient']}" if "patient" in said else entry.case
    return Facts(patient, said.get("site"), phase, said.get("calcium", calcium))


def _parse(text: str, cases: Collection[str]) -> Stated:
    if not (found := tables.headed(text, partial(tables.columns, headings=_HEADINGS), "case")):
        raise InputError("no column is headed case; it gives each case's folder")
    headings, columns, rows = found
    if len(columns) == 1:
        raise InputError("no column is headed patient, site, phase or calcium")
    # A spreadsheet saves the name 007 as 7.
    spellings = {_plain(name): name for name in cases} | {name: name for name in cases}
    stated: dict[str, dict[str, str]] = {}
    for line, cells in rows:
        if cells == headings or cells[0].startswith("# "):
            continue
        tables.require_fitting(line, cells, headings)
        given = {column: cells[index] for column, index in columns.items() if index < len(cells) and cells[index]}
        tables.require_utf8(line, given.values())
        name = given.pop("case", "")
        if (name := spellings.get(name) or spellings.get(_plain(name), "")) in stated:
            raise InputError(f"line {line} repeats the case {name}")
        if name:  # the list may also serve a part of the data set
            stated[name] = {c: meant for c, cell in given.items() if (meant := _meaning(c, cell, line))}
    lacking = [name for name in cases if "patient" not in stated.get(name, {})]
    if not stated or ("patient" in columns and lacking):
        raise InputError(f"it gives no {'patient' if 'patient' in columns else 'line'} for {', '.join(lacking)}")
    return stated


def _plain(name: str) -> str:
    return re.sub(r"^0+(?=\d+$)", "", re.sub(r"^(\d+)[.,]0+$", r"\1", name)).casefold()


def _meaning(column: str, cell: str, line: int) -> str | None:
    if (word := tables.word(_plain(cell))) in _UNKNOWN:
        return None
    if column not in _WORDS:
        return _plain(cell)
    for meaning, pattern in _WORDS[column].items():
        if re.fullmatch(pattern, word):
            return meaning
    raise InputError(f"line {line} has {cell[:20]!r} under {column}; give {_ADVICE[column]}")
