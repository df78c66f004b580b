"""Opening a saved result of the valve job."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

from cardioseg.io import case
from cardioseg.io.markups import read_landmarks
from cardioseg.io.segmentation import read_labels
from cardioseg.io.summary import valve_from_summary
from cardioseg.measure.catalogue import FROM_VOXELS
from cardioseg.measure.cycle import reopened
from cardioseg.measure.job import edited_contour, grid_beside
from cardioseg.measure.result import SEGMENTS_CHANGED, remeasured, standing
from cardioseg.measure.valve import Valve
from cardioseg.measure.valve_cycle import valve_cycle
from cardioseg.results import ValveResult


def open_valve(case_folder: str | PathLike[str]) -> ValveResult:
    """Read a saved result, from a case's folder or its `valve` folder. The values are measured afresh.

    Raises:
        InputError: The folder holds no result, or only a refusal.
    """
    if cycle := reopened(Path(case_folder), ValveResult.FOLDER, open_valve, valve_from_summary, valve_cycle):
        return cycle
    folder, stored, changed = case.read_summary(Path(case_folder), ValveResult.FOLDER, valve_from_summary)
    labels = read_labels(folder / case.SEGMENTATION, may_be_empty=True)
    landmarks = read_landmarks(folder / case.LANDMARKS) if stored.landmarks_lps else {}
    valve = Valve(labels, landmarks, edited_contour(folder), choices=stored.choices)
    # The CT is not at hand. What rests on it stands as it was stored, unless the files have changed since.
    calcium = {key: stored.measurements[key] for key in FROM_VOXELS}
    known = {} if changed & {case.SEGMENTATION, case.LANDMARKS, case.ANNULUS} else calcium
    if (folder / case.AUTOMATIC).is_dir():
        automatic = open_valve(folder / case.AUTOMATIC)
        now = remeasured(replace(automatic, findings=tuple(standing(stored, landmarks))), valve, known=known)
        return replace(now, automatic=automatic)
    stored = replace(stored, scan=replace(stored.scan, grid=grid_beside(folder / case.SEGMENTATION)))
    if case.SEGMENTATION in changed:
        stored = replace(stored, findings=(*stored.findings, SEGMENTS_CHANGED))
    if changed & {case.LANDMARKS, case.ANNULUS}:
        before = Valve(labels, stored.landmarks_lps, choices=stored.choices)
        return remeasured(remeasured(stored, before), valve, edited=True, known=known)
    return remeasured(stored, valve, known=known)
