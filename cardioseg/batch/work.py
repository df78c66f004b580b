"""Running one case. This happens in a process of its own, on this machine or on a cluster's."""

import shutil
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cardioseg
from cardioseg.batch import layout
from cardioseg.batch.record import CRASHED, FAILED, Record, Trouble
from cardioseg.batch.rerun import needs_running
from cardioseg.batch.task import Settings, Task, weights_checksums
from cardioseg.errors import InputError
from cardioseg.geometry.volume import Volume
from cardioseg.io.files import DRAFTS
from cardioseg.io.listing import Series
from cardioseg.networks.presets import STAGES_RUN_BY
from cardioseg.phases import scan_checksum
from cardioseg.results import Result


def run_case(task: Task) -> None:
    """Bring the case's folder up to date. What goes wrong with this case alone is noted there.

    Raises:
        InputError: No case could run here: the device, the weights or the installation is wrong.
        OSError: The batch's folder cannot be written, as when the disk is full.
    """
    _check_installation(task.settings)
    load_networks(task.settings)
    with layout.locked(Path(task.settings.folder), f"case {task.folder.name}"):
        for draft in task.folder.glob(DRAFTS):
            shutil.rmtree(draft) if draft.is_dir() else draft.unlink()
        record, ct = Record.load(task.folder), None
        with _noting(task, record, *task.settings.jobs):
            scan = task.case.read_scan()
            # With no result to compare it to, the checksum can wait for the job, which reads each phase anyway.
            compared = any((task.folder / job).exists() for job in task.settings.jobs)
            ct, record.ct = scan, scan_checksum(scan) if compared else None
            record.source, record.stamp = task.source, task.stamp
        for job in task.settings.jobs:
            if ct is not None and needs_running(task, job, record):
                _run_job(task, job, ct, record)
            record.save(task.folder)


def _check_installation(settings: Settings) -> None:
    if not (Path(settings.folder) / layout.MANIFEST).is_file():
        raise InputError(f"a worker does not see {settings.folder}; all must reach scans and results by the same paths")
    if (cardioseg.__version__, weights_checksums(settings.weights)) != (settings.version, settings.checksums):
        raise InputError("a worker has other weights, or another version of CardioSeg, than the batch began with")


def load_networks(settings: Settings) -> None:
    """Ahead of the jobs, so that a wrong device or weights file stops the batch and is not blamed on each case."""
    from cardioseg.networks.loaded import with_networks

    for job in settings.jobs:
        stages = STAGES_RUN_BY[job]
        with_networks(lambda _networks, _device: None, stages, settings.weights, settings.device)


def _run_job(task: Task, job: str, ct: Volume | Series, record: Record) -> None:
    result = None
    with _noting(task, record, job):
        result = _segment(task, job, ct)
        record.ct = result.provenance.inputs["ct"]
    if result is not None and needs_running(task, job, record):  # a reader may have saved a correction meanwhile
        with _noting(task, record, job, writing=True):
            result.save(task.folder, label=task.case.name, overwrite=True)
            needs_running(task, job, record)


def _segment(task: Task, job: str, ct: Volume | Series) -> Result:
    case, settings = task.case, task.settings
    if job == "valve":
        return cardioseg.segment_valve(ct, device=settings.device, weights=settings.weights, **settings.choices)
    return cardioseg.segment_chambers(
        ct,
        **case.points,  # type: ignore[arg-type]
        height_cm=case.height_cm,
        weight_kg=case.weight_kg,
        device=settings.device,
        weights=settings.weights,
    )


@contextmanager
def _noting(task: Task, record: Record, *jobs: str, writing: bool = False) -> Iterator[None]:
    try:
        yield
        return
    except InputError as error:
        trouble = Trouble(FAILED, task.case.reworded(str(error)))
    except OSError as error:
        if writing and not isinstance(error, PermissionError):
            raise
        what = "the result cannot be replaced; close any of its files" if writing else "the scan cannot be read"
        trouble = Trouble(FAILED, f"{what} ({error.strerror})")
    except Exception as error:  # a library's own message may quote a DICOM header
        place = traceback.extract_tb(error.__traceback__)[-1]
        trouble = Trouble(CRASHED, f"{type(error).__name__} in {Path(place.filename).name}, line {place.lineno}")
    for job in jobs:
        record.note(task.folder, job, trouble)
