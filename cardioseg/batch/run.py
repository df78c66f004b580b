"""A batch as users call it: find the cases, see what is left to do, have it done and keep the tables current."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from os import PathLike
from pathlib import Path

from cardioseg import __version__
from cardioseg.batch import layout
from cardioseg.batch.cases import Case, case_folder
from cardioseg.batch.cluster import Cluster
from cardioseg.batch.folder import Batch, open_batch
from cardioseg.batch.local import Local
from cardioseg.batch.outcome import read_outcomes
from cardioseg.batch.processes import Ending
from cardioseg.batch.record import CRASHED, PENDING, Record, Trouble
from cardioseg.batch.rerun import needs_running
from cardioseg.batch.sources import find_cases
from cardioseg.batch.task import Settings, Task, weights_checksums
from cardioseg.choices import Choices
from cardioseg.errors import InputError
from cardioseg.jobs import JOBS, Progress

_PUBLISH_EVERY_S = 15.0
_LONGEST_TIMEOUT_MINUTES = 7 * 24 * 60


def run_batch(
    source: str | PathLike[str],
    folder: str | PathLike[str],
    *,
    job: str = "valve",
    workers: int | None = None,
    scheduler: str | None = None,
    timeout_minutes: float = 30,
    overwrite: bool = False,
    device: str = "auto",
    weights: str | PathLike[str] | None = None,
    calcium_threshold_hu: float | None = None,
    lvot_depth_mm: float | None = None,
    progress: Progress = lambda _line, _done: None,
) -> Batch:
    """Run every case that is missing, has failed, or whose scan or weights have changed.

    Args:
        source: A folder with a scan file or a subfolder for each case, or a CSV list of cases.
        folder: It gets a folder for each case, `cohort.csv` and `index.html`.
        job: `valve`, `chambers` or `both`.
        workers: The number of processes, in place of as many as cores and memory allow.
        scheduler: The address of a Dask scheduler, whose workers then run the cases.
        timeout_minutes: When a case counts as hung.
        overwrite: Also replace a reader's result that is out of date, and another scan's. They are set aside.
        device: `auto` takes a usable GPU and otherwise the CPU; or `cpu`, `cuda`, `cuda:N`.
        weights: A folder of weights to use instead of the shipped ones.
        calcium_threshold_hu: For all cases, in place of the threshold that suits each one's contrast.
        lvot_depth_mm: How far below the annulus the outflow tract is measured, in place of 4 mm.
        progress: Called with a line for the user and the fraction done.

    Returns:
        The batch. A case that fails does not raise; its outcome says why.

    Raises:
        InputError: The call or the list is wrong, names clash, or no case can go on, as when the disk is full.
    """
    _check_call(job, workers, scheduler, timeout_minutes)
    listed, path = Path(source).resolve(), Path(folder).resolve()
    cases, remarks = find_cases(listed, path)
    _check_apart(listed, cases, path)
    jobs, own_weights = JOBS if job == "both" else (job,), None if weights is None else str(Path(weights).resolve())
    checksums = weights_checksums(own_weights)
    choices = Choices().but(calcium_threshold_hu=calcium_threshold_hu, lvot_depth_mm=lvot_depth_mm).plain()
    settings = Settings(
        str(path), jobs, device, own_weights, checksums, __version__, choices, overwrite, 60 * timeout_minutes
    )
    batch = Batch(path, [case.name for case in cases], jobs, listed)
    with (
        closing(Cluster(scheduler) if scheduler else Local(len(cases), workers)) as runner,
        layout.locked(path, "run", busy=f"another batch is running in {path}"),
    ):
        for line in (f"Cases ({len(cases)}): {', '.join(batch.names)}", *remarks, *_left_out(batch)):
            progress(line, 0)
        tasks = [task for task in (Task.of(case, settings) for case in cases) if _is_due(task)]
        batch.write_manifest()
        run = _Run(batch, runner, progress)
        run.all(tasks)
    progress(f"Done: {batch.tally()}.", 1)
    return batch


def _check_call(job: str, workers: int | None, scheduler: str | None, timeout_minutes: float) -> None:
    if job not in (*JOBS, "both"):
        raise InputError(f"the job must be valve, chambers or both, not {job!r}")
    if workers is not None and workers < 1:
        raise InputError(f"there must be at least 1 worker, not {workers}")
    if workers is not None and scheduler:
        raise InputError("a Dask cluster has its own workers; give a number of workers or a scheduler")
    if not 0 < timeout_minutes <= _LONGEST_TIMEOUT_MINUTES:
        raise InputError(f"the timeout must be above 0 and at most a week, not {timeout_minutes:g} minutes")


def _check_apart(source: Path, cases: Sequence[Case], folder: Path) -> None:
    if source == folder or source in (folder / name for name in layout.OURS):
        raise InputError(f"the results would be written over {source}; choose another folder for them")
    if (folder / layout.MANIFEST).exists():
        open_batch(folder)  # it raises if that file is not ours to replace
    for case in cases:
        results = case_folder(folder, case.name)
        if results.is_relative_to(os.path.realpath(case.scan)) or results.is_file():
            raise InputError(f"the results of {case.name} would be written into {results}; choose another folder")


def _left_out(batch: Batch) -> Iterator[str]:
    with suppress(InputError):
        before = open_batch(batch.folder)
        if gone := set(before.names) - set(batch.names):
            yield f"Cases of the last run that this one lacks keep their folders but leave the table: {len(gone)}."
        for job in set(before.jobs) - set(batch.jobs):
            yield f"The {job} results keep their folders but leave the table; the job 'both' shows them."


def _is_due(task: Task) -> bool:
    """Without reading the scan. If that is out of reach for now, as on a drive that is unplugged, results stand."""
    record, jobs = Record.load(task.folder), task.settings.jobs
    if record.ct and record.source == task.source and task.stamp in (record.stamp, None):
        due = any([needs_running(task, job, record) for job in jobs])  # noqa: C419  (each notes what it finds)
    else:
        due = True
        for job in jobs:
            record.note(task.folder, job, Trouble(PENDING))
    record.save(task.folder)
    return due


class _Run:
    def __init__(self, batch: Batch, runner: Local | Cluster, progress: Progress) -> None:
        self._batch, self._runner, self._progress = batch, runner, progress
        self._seconds: list[float] = []
        self._fraction, self._next_publishing = 0.0, 0.0
        self._said: set[str] = set()

    def all(self, tasks: Sequence[Task]) -> None:
        self._publish()
        if not tasks:
            return self._progress("Nothing is left to run.", 1)
        self._progress(f"Running {len(tasks)} of them {self._runner.description}.", 0)
        try:
            crashed = []
            for task, ending in self._runner.run(tasks):
                if ending.trouble and ending.trouble.status == CRASHED:
                    crashed.append(task)
                else:
                    self._finish(task, ending, len(tasks))
            for task in crashed:  # once more, and alone: the others may have taken its memory
                for _, ending in self._runner.run([task]):
                    self._finish(task, ending, len(tasks))
        except BaseException:
            self._runner.close()
            with suppress(OSError):  # it may be the very cause
                self._publish()
            raise
        self._said.clear()
        self._publish()

    def _finish(self, task: Task, ending: Ending, total: int) -> None:
        if ending.trouble:
            record = Record.load(task.folder)
            for job, outcome in read_outcomes(task.folder, task.settings.jobs).items():
                if outcome.status == PENDING:
                    record.note(task.folder, job, ending.trouble)
            record.save(task.folder)
        self._seconds.append(ending.seconds)
        done, outcome = len(self._seconds), self._batch.outcome(task.case.name)
        self._fraction = done / total
        clock = f", about {_duration(seconds_left(self._seconds, total, self._runner.at_once))} left" * (done < total)
        line = f"[{done}/{total}{clock}] {task.case.name}: {outcome.status}. {outcome.reason}"
        self._progress(line.strip(), self._fraction)
        if time.monotonic() > self._next_publishing:
            self._publish()

    def _publish(self) -> None:
        start = time.monotonic()
        for remark in self._batch.publish():
            if remark not in self._said:
                self._said.add(remark)
                self._progress(remark, self._fraction)
        # However large the cohort, this takes a twentieth of the time at most.
        self._next_publishing = time.monotonic() + max(_PUBLISH_EVERY_S, 20 * (time.monotonic() - start))


def seconds_left(seconds: Sequence[float], total: int, at_once: int) -> float:
    """From the time that each finished case took."""
    return sum(seconds) / len(seconds) * max((total - len(seconds)) / at_once, 1)


def _duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
