"""Running the networks for every case whose points have changed. The console and the timer step the same work."""

import functools

from cardioseg.errors import InputError
from cardioseg.scene import installer, sequences, weights_setting
from cardioseg.scene.worker_client import Job, Step, WorkerError, shared_worker
from PointGuidedSegLib.case import ChamberCase, registry


class Updater:
    """One question is with the worker at a time. Points that change meanwhile are asked about next, all at once.

    Attributes:
        progress: How far the question under way is; None if there is none.
        device: What the last answer was worked out on.
    """

    def __init__(self) -> None:
        self.worker, self.registry = shared_worker(), registry()
        self.progress: Step | None = None
        self.device = ""
        self._job: Job[None] | None = None

    @property
    def hasWork(self) -> bool:
        return self._job is not None or any(case.needsNetworks for case in self.registry.cases)

    @property
    def isBlocked(self) -> bool:
        """Whether the worker is doing something else."""
        return self._job is None and self.worker.busy

    def step(self) -> None:
        """Do a few milliseconds of work."""
        if self._job is None and not self.isBlocked:
            self._job = next((self._answer(case) for case in self.registry.cases if case.needsNetworks), None)
        if self._job is not None:
            job, self._job, self.progress = self._job, None, None
            self.progress = next(job, None)
            self._job = job if self.progress else None

    def cancel(self) -> None:
        job, self._job, self.progress = self._job, None, None
        if job is not None:
            job.close()
        for case in self.registry.cases:
            if case.needsNetworks:
                case.failure = case.question, "Cancelled."
                case.announce()

    def _answer(self, case: ChamberCase) -> Job[None]:
        question, token = case.question, case.scanToken

        def applies() -> bool:
            case.noticeChange()
            return case in self.registry.cases and not case.problem and case.scanToken == token

        try:
            if self.worker.process is None and installer.missing_packages():
                raise WorkerError("New points need PyTorch and safetensors. Press the first button to install them.")
            points = {key: own.tolist() for key, own in question.points.items()}
            scan = sequences.tagged_scan(case.volume, case.store.phase)
            options = case.options | {"weights": weights_setting.folder_for("chambers", case.options["weights"])}
            answer = yield from self.worker.run(
                "chambers", scan, token=token, points=points, shape_only=question.shapeOnly, **options
            )
        except (InputError, WorkerError, OSError) as error:
            if applies():
                case.failure = question, str(error)
                case.announce()
        else:
            self.device = answer.provenance.settings["device"]
            if applies():
                case.take(answer)


@functools.cache
def updater() -> Updater:
    return Updater()
