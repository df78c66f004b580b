"""Evaluation as users call it."""

from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from cardioseg.datasets.checks import doubts
from cardioseg.datasets.entries import Entry, find_entries
from cardioseg.datasets.facts import Stated, facts_of, read_stated
from cardioseg.datasets.reading import read_result
from cardioseg.datasets.whole_hearts import MMWHS_SCAN
from cardioseg.errors import InputError
from cardioseg.evaluation.comparison import Comparison, compare
from cardioseg.evaluation.files import require_room, write_evaluation
from cardioseg.evaluation.tables import Tables
from cardioseg.io.hounsfield import without_padding
from cardioseg.io.images import checksum
from cardioseg.io.tables import one_line
from cardioseg.jobs import JOBS
from cardioseg.results import Result

Folder = str | PathLike[str]


def _silent(_line: str) -> None:
    pass


def evaluate(
    reference: Folder, prediction: Folder, output: Folder, *, report: Callable[[str], None] = _silent
) -> dict[str, Any]:
    """Score one folder of cases against another, and write `report.html`, CSV files and `summary.json`.

    Args:
        reference: A data set. With its scans, calcium is scored too.
        prediction: Cases of the same names, as the jobs or a batch write them.
        output: The folder to write into.
        report: Called with a line of progress for each case.

    Returns:
        What `summary.json` holds.

    Raises:
        InputError: The two have no case in common, or a reference cannot be read.
    """
    require_room(Path(output))
    return write_evaluation(*compare_folders(Path(reference), Path(prediction), report=report), Path(output))


def compare_folders(
    reference: Path, prediction: Path, *, report: Callable[[str], None] = _silent
) -> tuple[Tables, list[str]]:
    """The scores of every job that both folders have, and remarks on what was left out."""
    wanted: list[Entry] = []
    found: dict[tuple[str, str], Entry] = {}
    for job in JOBS:
        if predicted := [entry for entry in find_entries(prediction, job, predicted=True) if entry.labels]:
            wanted += find_entries(reference, job)
            names = {
                f"{entry.name}{MMWHS_SCAN}": entry.name
                for entry in wanted
                if entry.scan and entry.scan.parent == reference
            }
            found |= {(job, names.get(entry.name, entry.name)): entry for entry in predicted}
    if not found.keys() & {(entry.job, entry.name) for entry in wanted if entry.labels}:
        raise InputError(f"{reference} and {prediction} have no case of the same name with labels of the same job")
    remarks = [
        f"{one_line(name)}, {job}: it has no reference"
        for job, name in found.keys() - {(e.job, e.name) for e in wanted}
    ]
    stated = read_stated(reference, list(dict.fromkeys(entry.case for entry in wanted if entry.labels)))
    comparisons, faults = list[Comparison](), []
    for entry in (used := _used(wanted, remarks)):
        report(f"[{len(comparisons) / len(used):4.0%}] {one_line(entry.name)}")
        try:
            comparisons.append(_compared(entry, found.get((entry.job, entry.name)), stated, remarks))
        except InputError as error:
            faults.append(f"{one_line(entry.name)}: {error}")
    if faults or not comparisons:
        raise InputError(f"the reference cannot be used: {'; '.join(faults or remarks)}")
    return Tables(comparisons), sorted(remarks)


def _used(entries: Sequence[Entry], remarks: list[str]) -> list[Entry]:
    used = []
    for entry in entries:
        if reason := entry.why_unused or (None if entry.labels else "it has no labels"):
            remarks += [] if entry.is_extra else [f"{one_line(entry.name)}, {entry.job}: left out, since {reason}"]
        else:
            used.append(entry)
    return used


def _compared(entry: Entry, predicted: Entry | None, stated: Stated, remarks: list[str]) -> Comparison:
    name, scan = one_line(entry.name), entry.read_ct() if entry.scan else None
    ct = scan and without_padding(scan)
    reference = read_result(entry, ct, trusted=True)
    digest = checksum(scan) if scan else reference.provenance.inputs.get("ct")
    remarks += [f"{name}, {entry.job}: in the reference, {doubt}" for doubt in doubts(entry, digest, reference)]
    prediction: Result | str = "no prediction"
    try:
        prediction = read_result(predicted, ct, trusted=False) if predicted else prediction
    except InputError:  # its message has a path, which may name the patient
        prediction = "its files cannot be read"
    if digest and isinstance(prediction, Result) and prediction.provenance.inputs.get("ct", digest) != digest:
        remarks.append(f"{name}, {entry.job}: the prediction was not made from this very scan; check scan and phase")
    return compare(name, reference, prediction, facts_of(entry, reference, stated).group)
