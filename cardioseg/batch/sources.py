"""Finding the cases in a folder or a list."""

import itertools
import re
from pathlib import Path

from cardioseg.batch import layout
from cardioseg.batch.case_list import read_case_list
from cardioseg.batch.cases import IMAGE_SUFFIX, Case, check_names, name_of
from cardioseg.datasets.whole_hearts import mmwhs_cases
from cardioseg.errors import InputError
from cardioseg.io.case import CT
from cardioseg.io.dicom import is_dicom

_FILES_TRIED = 50


def find_cases(source: Path, batch_folder: Path) -> tuple[list[Case], list[str]]:
    """The cases, and remarks on what was passed over. Both paths are absolute."""
    if IMAGE_SUFFIX.search(source.name) and source.is_file():
        raise InputError(f"{source} is one scan; a batch takes a folder of scans or a CSV list of them")
    if not source.is_dir():
        return read_case_list(source)
    entries = sorted((entry for entry in _visible(source) if not _is_output(entry, batch_folder)), key=_counting_order)
    labels = {labels for scan, labels in mmwhs_cases(source).values() if scan}
    scans = [entry for entry in entries if entry not in labels]
    scans = [entry for entry in scans if entry.is_dir() or IMAGE_SUFFIX.search(entry.name)]
    if not scans:
        raise InputError(f"{source} holds no cases; each is a NIfTI, NRRD or MetaImage file, or a folder of its own")
    cases = [Case(name_of(entry), str(_scan_in(entry) if entry.is_dir() else entry)) for entry in scans]
    check_names(cases, [entry.name for entry in scans])
    others = len(entries) - len(scans)
    return cases, [f"Files that are not NIfTI, NRRD or MetaImage scans are passed over: {others}."] if others else []


def _visible(folder: Path) -> list[Path]:
    return [entry for entry in folder.iterdir() if not entry.name.startswith(".") and entry.name != "__MACOSX"]


def _is_output(entry: Path, batch_folder: Path) -> bool:
    try:
        return batch_folder.is_relative_to(entry.resolve()) or (entry / layout.PRIVATE).is_dir()
    except PermissionError:
        return False


def _counting_order(entry: Path) -> tuple[str, str]:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), entry.name.casefold()), entry.name


def _scan_in(folder: Path) -> Path:
    """Its `ct.nii.gz`, or its one image file unless DICOM lies beside that. Otherwise the folder itself."""
    try:
        images = [entry for entry in _visible(folder) if IMAGE_SUFFIX.search(entry.name)]
        if folder / CT in images:
            return folder / CT
        files = itertools.islice(filter(Path.is_file, folder.rglob("*")), _FILES_TRIED)
        return images[0] if len(images) == 1 and not any(map(is_dicom, files)) else folder
    except OSError:  # the case will fail with the cause, and the others go on
        return folder
