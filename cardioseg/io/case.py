"""A job's folder: what is in it, and how it is replaced without losing anything."""

import json
import shutil
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeVar

from cardioseg.anatomy import CHAMBERS, VALVE_STRUCTURES
from cardioseg.cycle import Cycle
from cardioseg.errors import InputError, ResultInTheWayError
from cardioseg.io.files import draft_name, file_checksum, place_for_earlier, write_whole
from cardioseg.io.images import read_grid, write_volume
from cardioseg.io.markups import write_annulus, write_landmarks, write_positions
from cardioseg.io.measurement_table import write_table
from cardioseg.io.review import Effort, Review, is_drawing
from cardioseg.io.segmentation import write_segmentation
from cardioseg.io.summary import summarise
from cardioseg.results import ChambersResult, Result, ValveResult

SEGMENTATION, LABELS = "segmentation.seg.nrrd", "labels.nii.gz"
LANDMARKS, ANNULUS = "landmarks.mrk.json", "annulus.mrk.json"
CT = "ct.nii.gz"  # in the case's folder, beside those of its jobs
TABLE, SUMMARY, REPORT = "measurements.csv", "result.json", "report.html"
POINTS = {chamber.key: f"points_{chamber.key}.mrk.json" for chamber in CHAMBERS}
SURFACES = {structure.key: f"{structure.key}.stl" for structure in VALVE_STRUCTURES}
_OURS = {SEGMENTATION, LABELS, LANDMARKS, ANNULUS, *POINTS.values(), *SURFACES.values(), TABLE, SUMMARY, REPORT}
AUTOMATIC = "automatic"
"""The subfolder of an edited result that holds the result from before the edits."""
DICOM = "dicom"
"""The subfolder for a result's DICOM export, which must never pass to a different result."""

_PHASES = "phase_[0-9][0-9]"
_ESSENTIAL = {"job", "status", "edited", "findings", "measurements", "inputs", "weights", "settings", "files"}

Summary = dict[str, Any]
AddPages = Callable[[Result, Path], None]
R = TypeVar("R", bound=Result)
T = TypeVar("T")


def save_result(
    result: Result,
    case_folder: Path,
    add_pages: AddPages | None = None,
    *,
    overwrite: bool = False,
    review: Review | None = None,
) -> Path:
    """Write beside the final folder, then swap it in. `add_pages` writes a result's report and surfaces.

    An earlier result is dropped only if this one repeats it. Otherwise it moves to `valve_earlier_N` or
    `chambers_earlier_N`. Its review passes to a repeat, and its exclusion to any result for the same scan.

    Raises:
        ResultInTheWayError: Without `overwrite`, if the earlier is another scan's or has more of a reader's work.
    """
    case_folder.mkdir(parents=True, exist_ok=True)
    folder = case_folder / result.FOLDER
    draft = case_folder / draft_name()  # not tempfile: on Windows only its owner could read the result
    draft.mkdir()
    try:
        _write(result, draft, add_pages)
        earlier, files, new = find_summary(folder), checksums(folder), load_summary(draft)
        repeated = folder.exists() and _is_repeated(folder, files, earlier, new)
        foreign = earlier is not None and is_of_another_scan(folder, earlier, result)
        verdict = Review.of(earlier) if earlier and not foreign else None
        same = repeated and not foreign and files == new["files"]
        if not (overwrite or same):
            _protect(folder, earlier, new, foreign)
        if review := review or (verdict if verdict and (same or verdict.state == "excluded") else None):
            write_review(draft, review)
        if folder.exists():
            _swap(draft, folder, keep_earlier=not repeated)
        else:
            draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return folder


def _protect(folder: Path, earlier: Summary | None, new: Summary, foreign: bool) -> None:
    effort = effort_in(folder, earlier)
    if foreign and (effort or (earlier and earlier["status"] != "refused")):
        raise ResultInTheWayError(f"{folder} holds the result of another scan")
    if effort > Effort.of(new):
        whose = "made with a reader's points" if effort is Effort.POINTS else "that a reader has corrected or reviewed"
        raise ResultInTheWayError(f"{folder} holds a result {whose}")


def is_of_another_scan(folder: Path, earlier: Summary, result: Result) -> bool:
    """By checksum. A result that was made without its CT has none, and is known by its grid."""
    scans = earlier["inputs"].get("ct"), result.provenance.inputs.get("ct")
    if all(scans):
        return bool(scans[0] != scans[1])
    if result.ct_grid is None or not (folder / LABELS).is_file():
        return False
    return not read_grid(folder / LABELS).coincides(result.ct_grid)


def effort_in(folder: Path, summary: Summary | None) -> Effort:
    """What a person has put into a job's folder, counting files that were changed by hand."""
    if (folder / AUTOMATIC).exists() or (summary and redrawn(folder, summary)):
        return Effort.CORRECTED
    return Effort.of(summary) if summary else Effort.NONE


def redrawn(folder: Path, summary: Summary) -> list[str]:
    """The label and markups files that are no longer as the job wrote them."""
    files = {name: digest for name, digest in summary["files"].items() if is_drawing(name)}
    return [name for name in files if (folder / name).is_file() and file_checksum(folder / name) != files[name]]


def write_review(folder: Path, review: Review) -> None:
    _write_summary(load_summary(folder) | {"review": asdict(review)}, folder)


def _carry_users_files(folder: Path, draft: Path) -> None:
    for other in folder.iterdir():
        if other.match(_PHASES):
            if (draft / other.name).is_dir():
                _carry_users_files(other, draft / other.name)
        elif other.name not in {*_OURS, AUTOMATIC, DICOM}:
            (shutil.copytree if other.is_dir() else shutil.copy2)(other, draft / other.name)


def _swap(draft: Path, folder: Path, *, keep_earlier: bool) -> None:
    _carry_users_files(folder, draft)
    if not keep_earlier and (folder / DICOM).is_dir():
        shutil.copytree(folder / DICOM, draft / DICOM)
    earlier = folder.rename(place_for_earlier(folder))
    try:
        draft.rename(folder)
    except BaseException:
        earlier.rename(folder)
        raise
    if not keep_earlier:
        shutil.rmtree(earlier)


def _is_repeated(folder: Path, files: dict[str, str], earlier: Summary | None, new: Summary) -> bool:
    """Whether the folder holds no result, a refusal, or the very files of the draft, from the same job and input."""
    if (folder / AUTOMATIC).exists():
        return False
    if not files.keys() - {REPORT}:
        return True
    alike = ("job", "inputs", "weights", "settings", "files", "status", "version")
    return files == new["files"] and earlier is not None and all(earlier.get(key) == new[key] for key in alike)


def load_summary(folder: Path) -> Any:
    return json.loads((folder / SUMMARY).read_bytes())


def find_summary(folder: Path) -> Summary | None:
    """None if it is missing or damaged."""
    try:
        summary = load_summary(folder)
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
    return summary if isinstance(summary, dict) and summary.keys() >= _ESSENTIAL else None


def job_folder(case_folder: Path, name: str) -> Path:
    """Given it, or its case's."""
    return case_folder / name if (case_folder / name).is_dir() else case_folder


def parsed_summary(folder: Path, name: str, parse: Callable[[Any], T]) -> T:
    try:
        return parse(load_summary(folder))
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{folder} holds no readable {SUMMARY} of the {name} job: {error}") from error


def read_summary(case_folder: Path, name: str, parse: Callable[[Any], R]) -> tuple[Path, R, set[str]]:
    """A job's folder, its parsed summary, and the files that have changed since."""
    folder = job_folder(case_folder, name)
    stored, written = parsed_summary(folder, name, lambda summary: (parse(summary), summary["files"]))
    if not (folder / SEGMENTATION).exists():
        raise InputError(" ".join([f"{folder} holds no segmentation.", *(f.message for f in stored.findings)]))
    return folder, stored, {file for file, _ in checksums(folder).items() ^ written.items()}


def checksums(folder: Path) -> dict[str, str]:
    ours = (own / name for own in (folder, *sorted(folder.glob(_PHASES))) for name in sorted(_OURS - {SUMMARY}))
    return {path.relative_to(folder).as_posix(): file_checksum(path) for path in ours if path.is_file()}


def _write(result: Result, folder: Path, add_pages: AddPages | None = None) -> None:
    folder.mkdir(exist_ok=True)
    with ThreadPoolExecutor(1) as pool:  # packing labels and drawing pictures take about equally long
        drawings = None if result.cycle else pool.submit(_write_drawings, result, folder)
        if add_pages:
            add_pages(result, folder)
    if drawings:
        drawings.result()
    for index, phase in enumerate(result.cycle.results if result.cycle else ()):
        _write(phase, folder / Cycle.folder_name(index), add_pages)
    if result.labels is not None:
        write_table(result, folder / TABLE)
    _write_summary(summarise(result) | {"review": None, "files": checksums(folder)}, folder)


def _write_drawings(result: Result, folder: Path) -> None:
    if result.labels is not None:
        write_segmentation(result.labels, result.STRUCTURES, folder / SEGMENTATION)
        on_ct = result.labels.trimmed().nearest_on(result.ct_grid or result.labels.grid)
        write_volume(on_ct, folder / LABELS)
    _write_markups(result, folder)
    if result.automatic is not None:
        _write(result.automatic, folder / AUTOMATIC)


def _write_summary(summary: Summary, folder: Path) -> None:
    write_whole(folder / SUMMARY, json.dumps(summary, indent=1, allow_nan=False).encode())


def _write_markups(result: Result, folder: Path) -> None:
    if isinstance(result, ChambersResult):
        for key, points in result.points_lps.items():
            write_positions(points, key, folder / POINTS[key])
    elif isinstance(result, ValveResult) and result.landmarks_lps:
        write_landmarks(result.landmarks_lps, folder / LANDMARKS)
        if result.annulus is not None:
            write_annulus(result.annulus, folder / ANNULUS)
