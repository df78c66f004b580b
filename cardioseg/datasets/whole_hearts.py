"""Chamber labels in other projects' conventions: TotalSegmentator's and the MM-WHS challenge's."""

from pathlib import Path

import numpy as np

from cardioseg.anatomy import LA, LV, RA, RV, Chamber
from cardioseg.errors import InputError
from cardioseg.geometry.volume import Volume
from cardioseg.io.images import read_volume

_MASKS = {LV: "heart_ventricle_left", RV: "heart_ventricle_right", LA: "heart_atrium_left", RA: "heart_atrium_right"}
_MULTILABEL = "heartchambers_highres"
_TOTALSEGMENTATOR = {LV: 3, RV: 5, LA: 2, RA: 4}
_MMWHS = {LV: 500, RV: 600, LA: 420, RA: 550}
MMWHS_SCAN, MMWHS_LABELS = "_image", "_label"


def totalsegmentator_labels(case_folder: Path) -> Path | None:
    """The file with all labels, or the folder with one mask for each."""
    for folder in (case_folder, case_folder / "segmentations", case_folder / _MULTILABEL):
        if file := next(folder.glob(f"{_MULTILABEL}.nii*"), None):
            return file
        if any(any(folder.glob(f"{name}.nii*")) for name in _MASKS.values()):
            return folder
    return None


def mmwhs_cases(folder: Path) -> dict[str, tuple[Path | None, Path | None]]:
    """By name, the scan and the labels of each case that lies loose in the folder."""
    scans, labels = (
        {file.name.rpartition(ending)[0]: file for file in folder.glob(f"[!.]*{ending}.nii*")}
        for ending in (MMWHS_SCAN, MMWHS_LABELS)
    )
    return {name: (scans.get(name), labels.get(name)) for name in sorted(scans | labels)}


def is_foreign(source: Path) -> bool:
    return source.is_file() or totalsegmentator_labels(source) == source


def read_chambers(source: Path) -> Volume:
    """With our values. The myocardium and the vessels are left out."""
    if source.is_dir():
        return _from_masks(source)
    stored = read_volume(source)
    values: dict[Chamber, int] = _TOTALSEGMENTATOR if source.name.startswith(_MULTILABEL) else _MMWHS
    if values is _TOTALSEGMENTATOR and stored.array.max() > 7:
        raise InputError(f"{source.name} has values above 7, so it is not of that TotalSegmentator task")
    labels = np.zeros(stored.grid.shape, np.uint8)
    for chamber, value in values.items():
        labels[stored.array == value] = chamber.label
    if not labels.any():
        raise InputError(f"{source.name} has none of the values {', '.join(f'{v} {c.key}' for c, v in values.items())}")
    return Volume(labels, stored.grid)


def _from_masks(folder: Path) -> Volume:
    masks = {chamber: read_volume(file) for chamber, name in _MASKS.items() for file in folder.glob(f"{name}.nii*")}
    grid = next(iter(masks.values())).grid
    labels = np.zeros(grid.shape, np.uint8)
    for chamber, mask in masks.items():
        labels[mask.nearest_on(grid).array > 0] = chamber.label
    return Volume(labels, grid)
