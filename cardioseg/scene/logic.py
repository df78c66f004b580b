"""What both modules offer to the Python console."""

from abc import ABC, abstractmethod
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar, cast

import slicer

from cardioseg.batch.folder import open_batch
from cardioseg.cycle import PINS
from cardioseg.errors import InputError
from cardioseg.io.case_scan import holds_scan, write_scan
from cardioseg.io.choice import phase_key
from cardioseg.results import Result
from cardioseg.scene import installer, scans, sequences, weights_setting
from cardioseg.scene.cycles import Cycles
from cardioseg.scene.nodes import Node, read_volume
from cardioseg.scene.registry import C, Registry
from cardioseg.scene.review import BatchReview
from cardioseg.scene.store import showResultsOf
from cardioseg.scene.worker_client import Job, Worker, finish

if TYPE_CHECKING:
    from cardioseg.scene.batch_run import BatchRun

Folder = str | PathLike[str]
R = TypeVar("R", bound=Result)


class EditsWouldBeLostError(RuntimeError):
    """The volume's result has edits that the call would replace. Reset them, or pass `discardEdits=True`."""

    def __init__(self) -> None:
        super().__init__("This volume's result has been edited, and was kept. To replace it, reset the edits first.")


class Logic(ABC, Generic[C, R]):
    """Every method takes the CT's volume node, blocks until it is done and raises on failure.

    Results live in the scene, so all logic objects and the panel see the same ones.
    """

    RESULT: ClassVar[type[Result]]

    def __init__(self, worker: Worker, registry: Registry[C], cycles: Cycles[R]) -> None:
        self.worker, self.registry, self.cycles = worker, registry, cycles

    def result(self, volume: Node) -> R:
        """The result as it stands, with all edits, of the phase that is shown. Positions are in the scan's own LPS."""
        return self._resultOf(self.case(volume))

    @abstractmethod
    def _resultOf(self, case: C) -> R: ...

    def whole(self, volume: Node) -> R:
        """The same, but of a sequence the result of all its phases."""
        if sequences.sequence_of(volume) and self.registry.casesOf(volume):
            return self.cycles.whole(volume, self._resultOf)
        return self.result(volume)

    def pin(self, volume: Node, **phases: str | float | None) -> None:
        """Choose a sequence's `systole` or `diastole`, as `30%` or by its number. None takes the pin back."""
        for name, phase in phases.items():
            if name not in PINS:
                raise InputError(f"The phases that can be pinned are {' and '.join(PINS)}, not {name!r}.")
            self.cycles.pin(volume, name, phase)

    def showPhase(self, volume: Node, phase: str | float) -> None:
        phases = sequences.phases_of(volume)
        key = phase_key(list(phases.values()), phase)
        sequences.go_to(volume, next(value for value, own in phases.items() if own.key == key))

    @abstractmethod
    def resetEdits(self, volume: Node) -> R: ...

    def openCase(self, folder: Folder, *, discardEdits: bool = False) -> Node:
        """Open a saved result and return its volume, which must be loaded or lie in the folder as `ct.nii.gz`."""
        result = self._open(folder)
        volume = scans.scan_of(result, Path(folder))
        self._protectEdits(volume, discardEdits)
        if (cycle := result.cycle) is None:
            self._put(volume, sequences.current_phase(volume), result)
        else:
            for value, own in zip(sequences.phases_of(volume), cycle.results, strict=True):
                self.cycles.note(volume, value, cast(R, own))
                if own.status != "refused":
                    self._put(volume, value, cast(R, own))
            keys = [phase.key for phase in sequences.phases_of(volume).values()]
            self.pin(volume, **{name: keys[cycle.chosen[name] or 0] if name in cycle.pinned else None for name in PINS})
            self.showPhase(volume, keys[cycle.chosen["systole"] or 0])
        self.show(volume)
        return volume

    @abstractmethod
    def _open(self, folder: Folder) -> R: ...

    @abstractmethod
    def _put(self, volume: Node, phase: str | None, result: R) -> None:
        """Put a result into the nodes of a volume, or of one of its phases."""

    def case(self, volume: Node) -> C:
        case = self.registry.caseOf(volume)
        if case is None:
            raise InputError(
                f"This {'phase' if sequences.sequence_of(volume) else 'volume'} has no {self.RESULT.FOLDER} result yet."
            )
        return case

    def node(self, volume: Node, role: str) -> Node:
        """One of the result's nodes, such as its segmentation or table."""
        return self.case(volume).store.node(role)

    def hasEdits(self, volume: Node) -> bool:
        """In any phase."""
        return any(case.hasEdits() for case in self.registry.casesOf(volume))

    def _protectEdits(self, volume: Node, discardEdits: bool) -> None:
        if not discardEdits and self.hasEdits(volume):
            raise EditsWouldBeLostError

    def show(self, volume: Node, *, turnViews: bool = True) -> None:
        """Show this volume and its result, turn the views to it, and hide other volumes' results."""
        showResultsOf(volume, self.registry.storeClass.MARK)
        slicer.util.setSliceViewerLayers(background=volume)
        if (shown := self.registry.caseOf(volume)) and not shown.problem:
            shown.store.node("segmentation").CreateClosedSurfaceRepresentation()
            if turnViews:
                self._turnViews(shown)

    @abstractmethod
    def _turnViews(self, case: C) -> None: ...

    def export(
        self, volume: Node, folder: Folder, *, label: str = "", overwrite: bool = False, withCt: bool = False
    ) -> Path:
        """Write what the command line writes into the case's folder, and return the job's folder within it.

        With `withCt` the scan is written too, which makes the case one to train on.
        """
        result, phases = self.whole(volume), list(sequences.phases_of(volume).values())
        scan = ([phase.read() for phase in phases] or [read_volume(volume)]) if withCt else []
        isWanted = withCt and not holds_scan(Path(folder), scan, overwrite=overwrite)
        written = result.save(folder, label=label, overwrite=overwrite)
        if isWanted:
            write_scan(scan, Path(folder))
        return written

    def weightsFolder(self) -> str | None:
        """The weights that this module uses unless a call names others; None for the shipped ones."""
        return weights_setting.folder_for(self.RESULT.FOLDER)

    def setWeightsFolder(self, folder: Folder | None) -> None:
        """Use these weights from the next run on, also after a restart. None goes back to the shipped ones."""
        weights_setting.remember(self.RESULT.FOLDER, folder)

    def startBatch(self, source: Folder, folder: Folder, **options: Any) -> "BatchRun":
        """Start this module's job on a folder or a list of scans, and return at once. Options are `run_batch`'s."""
        from cardioseg.scene.batch_run import BatchRun  # it needs Qt's timers, which nothing else here does

        installer.ensure_packages()
        defaults = {"job": self.RESULT.FOLDER, "weights": self.weightsFolder()}
        return BatchRun(source=Path(source), folder=Path(folder), **defaults | options)

    def reviewBatch(self, folder: Folder) -> BatchReview:
        """Show a batch's first doubtful case, and return what steps through the others."""
        review = BatchReview(self, open_batch(folder))
        review.show(review.name)
        return review

    def loadExample(self) -> Node:
        """Simulate a contrast CT, with no download, and return its volume node."""
        return finish(self.exampleJob())

    def exampleJob(self) -> Job[Node]:
        installer.ensure_packages()
        return scans.add_scan((yield from self.worker.run("example", of=self.RESULT.FOLDER)), "Simulated example")

    @staticmethod
    def installPackages(wheels: Folder | None = None) -> None:
        """Install torch and safetensors now: from a folder of wheels, or, after asking, from the network."""
        if wheels is None:
            installer.ensure_packages()
        else:
            installer.install_from_folder(wheels)
