"""An entry as a result: its labels, landmarks and values, whichever program or person made them."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from cardioseg.anatomy import CHAMBERS
from cardioseg.datasets import whole_hearts
from cardioseg.datasets.entries import Entry
from cardioseg.errors import InputError
from cardioseg.geometry.volume import Volume
from cardioseg.io import case
from cardioseg.io.markups import read_landmarks
from cardioseg.io.segmentation import read_labels
from cardioseg.io.summary import chambers_from_summary, valve_from_summary
from cardioseg.measure import chambers
from cardioseg.measure.catalogue import ENTRIES
from cardioseg.measure.job import check_together, edited_contour
from cardioseg.measure.result import measure, standing
from cardioseg.measure.valve import Valve
from cardioseg.results import ChambersResult, Provenance, Result, Scan, ValveResult

R = TypeVar("R", bound=Result)
_OUTSIDE = Provenance("outside")


def read_result(entry: Entry, ct: Volume | None, *, trusted: bool) -> Result:
    """Stored values stand while the files are as they were written. All others are measured from the files.

    Of `trusted` labels, as a reference's are, no value is withheld.
    """
    if entry.labels is None:
        raise InputError("it has no labels")
    return _valve(entry.labels, ct, trusted) if entry.job == "valve" else _chambers(entry.labels, ct)


def _stored(folder: Path, parse: Callable[[Any], R]) -> tuple[R | None, list[str]]:
    """What `result.json` says, if it is ours, and the drawings that have changed since."""
    if (summary := case.find_summary(folder)) is None:
        return None, []
    return case.parsed_summary(folder, folder.name, parse), case.redrawn(folder, summary)


def _label_file(folder: Path, changed: list[str]) -> Path | None:
    """The finer of the two, unless only the other has been corrected."""
    files = [name for name in (case.SEGMENTATION, case.LABELS) if (folder / name).is_file()]
    return next((folder / name for name in sorted(files, key=lambda name: name not in changed)), None)


def _valve(folder: Path, ct: Volume | None, trusted: bool) -> ValveResult:
    stored, changed = _stored(folder, valve_from_summary)
    file = _label_file(folder, changed)
    labels = read_labels(file, may_be_empty=True).trimmed(8) if file else None
    landmarks = read_landmarks(folder / case.LANDMARKS) if (folder / case.LANDMARKS).is_file() else {}
    if stored is None and labels is None and not landmarks:
        raise InputError(f"{folder.name} has no {case.SEGMENTATION}, {case.LABELS} or {case.LANDMARKS}")
    result = stored or ValveResult(_OUTSIDE, {})
    known = {} if changed else dict(result.measurements)
    if trusted:
        known = {key: value for key, value in known.items() if value.cause not in {f.code for f in result.findings}}
        if labels and landmarks:
            check_together(labels, landmarks)
    if landmarks and known.keys() < ENTRIES.keys():
        drawn = labels or Volume.blank()
        scan = Scan.around(ct, drawn, result.scan.axes) if ct else result.scan
        valve = Valve(drawn, landmarks, edited_contour(folder), scan, result.choices, result.found_type)
        known = measure(valve, [] if trusted else standing(result, landmarks)) | known
    return replace(result, measurements=known, labels=labels, landmarks_lps=landmarks)


def _chambers(source: Path, ct: Volume | None) -> ChambersResult:
    if whole_hearts.is_foreign(source):
        stored, labels = None, whole_hearts.read_chambers(source)
    else:
        stored, changed = _stored(source, chambers_from_summary)
        if (file := _label_file(source, changed)) is None:
            if stored is None:
                raise InputError(f"{source.name} has no {case.SEGMENTATION} or {case.LABELS}")
            return stored
        labels = read_labels(file, CHAMBERS, may_be_empty=True)
        if stored and not changed:
            return replace(stored, labels=labels)
    # Without the scan, a label map's own edge is all that shows where a chamber is cut.
    scan = ct or Volume(np.broadcast_to(np.int16(0), labels.grid.shape), labels.grid)
    found = replace(stored or ChambersResult(_OUTSIDE, {}), labels=labels.trimmed(2), withheld={})
    return chambers.measured(found, scan)
