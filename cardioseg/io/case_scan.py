"""The scan in a case's folder, which makes the case fit to train on and to open anywhere."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from cardioseg.errors import ResultInTheWayError
from cardioseg.geometry.frame import Array
from cardioseg.geometry.volume import Volume
from cardioseg.io.case import CT
from cardioseg.io.files import draft_name, place_for_earlier
from cardioseg.io.images import checksum, find_series, write_volume


def holds_scan(case_folder: Path, phases: Sequence[Volume], *, overwrite: bool) -> bool:
    """Whether the folder has this very scan already.

    Raises:
        ResultInTheWayError: Without `overwrite`, if it has another.
    """
    if not (case_folder / CT).exists():
        return False
    there = find_series(case_folder / CT).phases
    same = len(there) == len(phases) and all(
        checksum(a.read()) == checksum(b) for a, b in zip(there, phases, strict=True)
    )
    if not (same or overwrite):
        raise ResultInTheWayError(f"{case_folder / CT} is another scan")
    return same


def write_scan(phases: Sequence[Volume], case_folder: Path) -> Path:
    """Only voxels and geometry are written. A scan that was there is set aside."""
    path, draft, grid = case_folder / CT, case_folder / f"{draft_name()}.nii.gz", phases[0].grid
    grid = replace(grid, origin=_steadied(grid.origin, 2e-4), steps=_steadied(grid.steps, 1e-6))
    voxels = phases[0].array if len(phases) == 1 else np.stack([phase.array for phase in phases])
    case_folder.mkdir(parents=True, exist_ok=True)
    try:
        write_volume(Volume(voxels, grid), draft)
        if path.exists():
            path.rename(place_for_earlier(path))
        return draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def _steadied(values_mm: Array, by_mm: float) -> Array:
    """A checksum rounds positions to 0.01 mm, and NIfTI's float32 could tip one that lies halfway."""
    rounded = values_mm.round(2)
    return rounded + np.clip(values_mm - rounded, by_mm - 0.005, 0.005 - by_mm)
