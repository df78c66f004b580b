"""A data set, read into memory and checked. This is where training touches scans."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from cardioseg.anatomy import PROSTHESIS
from cardioseg.datasets.checks import doubts, faults
from cardioseg.datasets.entries import Entry, find_entries
from cardioseg.datasets.facts import Facts, Stated, facts_of, read_stated
from cardioseg.datasets.reading import read_result
from cardioseg.errors import InputError
from cardioseg.io.hounsfield import without_padding
from cardioseg.io.images import checksum
from cardioseg.io.tables import one_line
from cardioseg.training.examples import Example, example_of


@dataclass(frozen=True, eq=False)
class Case:
    """`digest` is of its scan, and `drawn` changes with its labels and landmarks."""

    entry: Entry
    facts: Facts
    example: Example
    digest: str
    drawn: str
    verdict: str


def read_cases(
    folder: Path, job: str, stages: Collection[str], report: Callable[[str], None]
) -> tuple[list[Case], list[str]]:
    """The good cases, and a line for each bad one."""
    entries = [entry for entry in find_entries(folder, job) if not entry.is_extra]
    stated = read_stated(folder, list(dict.fromkeys(entry.case for entry in entries)))
    cases: dict[str, Case] = {}
    bad = []
    for index, entry in enumerate(entries):
        heading = f"[{index + 1}/{len(entries)}] {one_line(entry.name)}, {job}"
        try:
            case = None if entry.why_unused else _read(entry, stages, stated)
            if case and (first := cases.setdefault(case.digest, case)) is not case:
                raise InputError(f"it has the same scan as {one_line(first.entry.name)}")
        except InputError as error:
            bad.append(f"{one_line(entry.name)}: {error}")
            report(f"{heading}: BAD: {error}")
        else:
            report(
                f"{heading}: "
                + (case.verdict if case else f"left out, since {entry.why_unused or 'it is a prosthesis'}")
            )
    return list(cases.values()), bad


def _read(entry: Entry, stages: Collection[str], stated: Stated) -> Case | None:
    stored = entry.read_ct()
    result = read_result(entry, ct := without_padding(stored), trusted=True)
    if getattr(result, "valve_type", None) is PROSTHESIS:
        return None
    if found := faults(entry, stored, result, stages):
        raise InputError("; ".join(found))
    example = example_of(ct, result)
    points = [point.round(2).tolist() for point in getattr(result, "landmarks_lps", {}).values()]
    drawn = f"{example.labels and checksum(example.labels)} {points}"
    verdict = ", but ".join(["good", *doubts(entry, digest := checksum(stored), result)])
    return Case(entry, facts_of(entry, result, stated), example, digest, drawn, verdict)
