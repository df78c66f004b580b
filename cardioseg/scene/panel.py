"""What both modules' panels share. A panel shows what the logic holds and keeps no result of its own."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from html import escape
from pathlib import Path
from typing import Any, Generic, TypeVar

import qt
import slicer
from slicer.i18n import tr as _

from cardioseg.batch.layout import MANIFEST
from cardioseg.errors import InputError, ResultInTheWayError
from cardioseg.measure.titles import Groups
from cardioseg.scene import installer
from cardioseg.scene.logic import EditsWouldBeLostError, Logic
from cardioseg.scene.nodes import Node
from cardioseg.scene.phase_section import PhaseSection
from cardioseg.scene.registry import C
from cardioseg.scene.review_section import ReviewSection
from cardioseg.scene.runner import JobRunner
from cardioseg.scene.selector import VolumeSelector
from cardioseg.scene.store import showResultsOf
from cardioseg.scene.tree import MeasurementTree
from cardioseg.scene.worker_client import Job, Step, WorkerError

_EXPECTED = (InputError, EditsWouldBeLostError, WorkerError, installer.SetupError, OSError)

L = TypeVar("L", bound=Logic[Any, Any])


@contextmanager
def muted(widget: Any) -> Iterator[None]:
    widget.blockSignals(True)
    yield
    widget.blockSignals(False)


class Panel(Generic[L, C]):
    """Both forms give the widgets that are used here the same names."""

    def __init__(self, form: Any, logic: L, groups: Groups, buttons: dict[str, Callable[[], None]]) -> None:
        self.form, self.ui, self.logic = form, slicer.util.childWidgetVariables(form), logic
        self.tree = MeasurementTree(self.ui.measurementTree, groups)
        self.runner, self.starter = JobRunner(self.onStep, self.onError), JobRunner(lambda _step: None, self.onError)
        self.selector = VolumeSelector(self.ui.volumeSelector, self.onVolumeChanged)
        self.device, self.review = "", ReviewSection(self)
        self._groups, self.phases = groups, PhaseSection(self)
        logic.registry.listeners.append(self.update)
        self.ui.measurementTree.connect(
            "itemSelectionChanged()", lambda: self.phases.goToSourceOf(self.tree.selectedKey())
        )
        shared = {
            "cancel": self.onCancel,
            "example": self.onExample,
            "open": self.onOpen,
            "edit": self.onEditSegments,
            "reset": self.onReset,
            "export": self.onExport,
            "weights": self.onWeights,
        }
        for name, slot in (shared | buttons).items():
            getattr(self.ui, f"{name}Button").connect("clicked()", slot)

    @property
    def volume(self) -> Node:
        return self.ui.volumeSelector.currentNode()

    @property
    def case(self) -> C | None:
        return self.logic.registry.caseOf(self.volume)

    @property
    def busy(self) -> bool:
        return self.runner.busy

    def enter(self) -> None:
        self.selector.follow(True)
        if self.case:  # the other module may have hidden it along with its volume
            showResultsOf(self.volume, self.case.store.MARK)
        if not self.device and not installer.missing_packages() and not self.starter.busy:
            self.starter.start(self.logic.worker.warm_up(), self.setDevice)
        self.update()

    def exit(self) -> None:
        self.selector.follow(False)

    def cleanup(self) -> None:
        self.exit()
        self.selector.release()
        self.runner.cancel()
        self.starter.cancel()
        self.logic.registry.listeners.remove(self.update)
        self.logic.worker.stop()

    def update(self) -> None:
        ui, case, busy = self.ui, self.case, self.busy
        ui.runButton.enabled = self.volume is not None and not busy
        ui.exampleButton.enabled = ui.openButton.enabled = not busy
        self.phases.update()
        ui.editButton.enabled = case is not None and not case.problem
        ui.exportButton.enabled = ui.editButton.enabled or self.phases.cycle is not None
        ui.progressBar.visible = ui.cancelButton.visible = busy
        ui.resetButton.enabled = case is not None
        ui.deviceLabel.text = _("Runs on: {device}").format(device=self.device) if self.device else ""
        weights = self.logic.weightsFolder()
        ui.weightsLabel.text = _("Weights: {name}").format(name=Path(weights).name if weights else _("as shipped"))
        ui.weightsLabel.toolTip = f"<qt>{escape(weights)}</qt>" if weights else ""
        ui.weightsButton.text = _("Use the shipped") if weights else _("Use your own\N{HORIZONTAL ELLIPSIS}")
        findings, rows = (case.findings(), case.rows()) if case else ([], [])
        if self.phases.showsCycle:
            findings, rows = self.phases.table(self._groups)
        ui.measurementTree.enabled = bool(rows)
        ui.findingsLabel.text = "\n".join(f"\N{WARNING SIGN} {finding}" for finding in findings)
        ui.findingsLabel.visible = bool(findings)
        self.tree.fill(rows)
        self.review.update()

    def say(self, message: str) -> None:
        self.ui.messageLabel.text, self.ui.messageLabel.visible = message, bool(message)

    def setDevice(self, device: str) -> None:
        self.device = device
        self.update()

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Clear the message, and put a failure's cause in its place."""
        self.say("")
        try:
            yield
        except _EXPECTED as error:
            self.onError(error)

    def mayDiscardEdits(self) -> bool:
        return slicer.util.confirmOkCancelDisplay(_("The edits to this result will be lost. Go on?"))

    # Jobs

    def ensurePackages(self) -> None:
        self.form.enabled = False  # Slicer keeps handling clicks while it installs
        try:
            installer.ensure_packages()
        finally:
            self.form.enabled = True

    def start(self, job: Job[Any], onDone: Callable[[Any], None]) -> None:
        with self.reporting():
            self.ensurePackages()
            self.starter.cancel()
            self.onStep(Step(_("Starting"), 0))
            self.runner.start(job, onDone)
        self.update()

    def onStep(self, step: Step) -> None:
        self.ui.progressBar.format, self.ui.progressBar.value = _(step.stage), round(100 * step.fraction)

    def onError(self, error: Exception) -> None:
        self.say(str(error))
        self.update()
        if not isinstance(error, _EXPECTED):
            raise error

    def onCancel(self) -> None:
        self.runner.cancel()
        self.say(_("Cancelled."))
        self.update()

    def onExample(self) -> None:
        def done(volume: Node) -> None:
            self.ui.volumeSelector.setCurrentNode(volume)
            slicer.util.setSliceViewerLayers(background=volume, fit=True)
            self.update()

        self.start(self.logic.exampleJob(), done)

    # Results

    def onVolumeChanged(self, chosen: bool) -> None:
        self.ui.measurementTree.clearSelection()
        with self.reporting():
            if self.volume is not None:
                self.logic.show(self.volume, turnViews=chosen)
        self.update()

    def onEditSegments(self) -> None:
        slicer.util.selectModule("SegmentEditor")
        editor = slicer.util.getModuleWidget("SegmentEditor").editor
        editor.setSegmentationNode(self.logic.node(self.volume, "segmentation"))
        editor.setSourceVolumeNode(self.volume)

    def onReset(self) -> None:
        with self.reporting():
            if not self.logic.case(self.volume).hasEdits() or self.mayDiscardEdits():
                self.logic.resetEdits(self.volume)

    def onExport(self) -> None:
        if folder := qt.QFileDialog.getExistingDirectory(slicer.util.mainWindow(), _("Choose the case's folder")):
            export = partial(self.logic.export, self.volume, folder, withCt=self.ui.withCtBox.checked)
            with self.reporting():
                try:
                    written = export()
                except ResultInTheWayError as error:
                    if not slicer.util.confirmOkCancelDisplay(_("{cause}. Set it aside?").format(cause=error.cause)):
                        return
                    written = export(overwrite=True)
                self.say(_("Exported to {folder}").format(folder=written))

    def onWeights(self) -> None:
        with self.reporting():
            if self.logic.weightsFolder():
                self.logic.setWeightsFolder(None)
            elif folder := qt.QFileDialog.getExistingDirectory(slicer.util.mainWindow(), _("Choose the weights")):
                self.logic.setWeightsFolder(folder)
        self.update()

    def onOpen(self) -> None:
        if folder := qt.QFileDialog.getExistingDirectory(slicer.util.mainWindow(), _("Choose a case or a batch")):
            if Path(folder, MANIFEST).exists():
                return self.review.open(folder)
            with self.reporting():
                try:
                    volume = self.logic.openCase(folder)
                except EditsWouldBeLostError:
                    if not self.mayDiscardEdits():
                        return
                    volume = self.logic.openCase(folder, discardEdits=True)
                self.ui.volumeSelector.setCurrentNode(volume)
            self.update()
