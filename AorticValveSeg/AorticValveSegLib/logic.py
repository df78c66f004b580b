"""AorticValveSeg without its panel, for the Python console and for scripts."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from AorticValveSegLib import scenery
from AorticValveSegLib.case import ValveCase, registry
from AorticValveSegLib.store import ValveStore
from cardioseg.anatomy import LANDMARKS
from cardioseg.errors import InputError
from cardioseg.geometry.frame import Array
from cardioseg.io.images import checksum
from cardioseg.io.summary import summarise, valve_from_summary
from cardioseg.measure.result import opened_for_reader, refused
from cardioseg.measure.saved_valve import open_valve
from cardioseg.measure.valve_cycle import valve_cycle
from cardioseg.phases import phase_title
from cardioseg.results import ValveResult
from cardioseg.scene import installer, nodes, scans, sequences, weights_setting
from cardioseg.scene.cycles import Cycles
from cardioseg.scene.logic import EditsWouldBeLostError, Folder, Logic
from cardioseg.scene.nodes import Node
from cardioseg.scene.worker_client import Job, Step, finish, shared_worker


def _inScan(volume: Node, worldPoints: Sequence[Sequence[float]]) -> Array:
    return nodes.apply(nodes.between(None, volume), np.reshape(worldPoints, (-1, 3))) * nodes.FLIP


def _oneOfSeveral(job: Job[ValveResult], done: int, count: int, volume: Node) -> Job[ValveResult]:
    """One phase's job, with its progress as a share of all. It ends if the volume leaves the scene."""
    title = phase_title(done, count) if count > 1 else ""
    try:
        while True:
            step = next(job)
            yield Step(title + step.stage, (done + step.fraction) / count)
            if not nodes.in_scene(volume):
                raise InputError("The volume was removed, so the analysis was stopped.")
    except StopIteration as end:
        return end.value
    finally:
        job.close()


class AorticValveSegLogic(Logic[ValveCase, ValveResult]):
    """The roles of a result's nodes are segmentation, landmarks, margins, annulus, calcium, virtualValve and table."""

    RESULT = ValveResult

    def __init__(self) -> None:
        cycles = Cycles(registry(), valve_cycle, valve_from_summary, lambda origin, why: refused(origin, [why]))
        super().__init__(shared_worker(), registry(), cycles)

    def run(
        self,
        volume: Node,
        *,
        startPoint: Sequence[float] | None = None,
        discardEdits: bool = False,
        device: str = "auto",
        weights: Folder | None = None,
        valveType: str | None = None,
    ) -> ValveResult:
        """Find, segment and measure the valve, and put the result in the scene.

        Args:
            volume: A contrast CT. Of a sequence, every phase is run.
            startPoint: A point in the root, in world RAS, for when the automatic search fails.
            discardEdits: Replace a result that has been edited.
            device: `auto`, `cpu`, `cuda` or `cuda:N`.
            weights: A folder of weights to use instead of the module's setting.
            valveType: In place of the type that is recognised, such as `tricuspid`.

        Returns:
            The result. If its status is `refused`, its findings say why and the scene is unchanged.
        """
        options: dict[str, Any] = {"device": device, "weights": weights, "valveType": valveType}
        return finish(self.runJob(volume, startPoint=startPoint, discardEdits=discardEdits, **options))

    def runJob(
        self,
        volume: Node,
        *,
        startPoint: Sequence[float] | None = None,
        discardEdits: bool = False,
        device: str = "auto",
        weights: Folder | None = None,
        valveType: str | None = None,
    ) -> Job[ValveResult]:
        """`run` in short steps, for a caller that has an interface to keep alive."""
        nodes.read_volume(volume)  # raises for what is no scan
        starts = _inScan(volume, [] if startPoint is None else [startPoint]).tolist()
        self._protectEdits(volume, discardEdits)
        installer.ensure_packages()
        folder = weights_setting.folder_for(ValveResult.FOLDER, weights)
        options = {"device": device, "start_lps": next(iter(starts), None), "weights": folder, "valve_type": valveType}
        expendable = {case: case.changes for case in self.registry.casesOf(volume) if discardEdits}
        phases: list[str | None] = [*sequences.phases_of(volume)] or [None]
        for done, phase in enumerate(phases):
            job = self._runPhase(volume, phase, options, expendable)
            result = yield from _oneOfSeveral(job, done, len(phases), volume)
        if phases != [None]:
            result = self.cycles.whole(volume, self._resultOf)
            if systole := result.measurements["annulus_area"].phase:
                self.showPhase(volume, systole)
        if result.status != "refused":
            self.show(volume)
        return result

    def _runPhase(
        self, volume: Node, phase: str | None, options: dict[str, Any], expendable: dict[ValveCase, int]
    ) -> Job[ValveResult]:
        """`expendable` has the cases whose edits may be replaced, each with its count of edits when that was agreed."""
        fingerprint = scans.fingerprint(scan := sequences.tagged_scan(volume, phase))
        result: ValveResult = yield from self.worker.run("valve", scan, **options)
        if not scans.same_scan(fingerprint, scans.fingerprint(sequences.tagged_scan(volume, phase))):
            raise InputError("The volume changed during the analysis, so the result was dropped.")
        case = self.registry.caseAt(volume, phase)
        if case and case.hasEdits() and expendable.get(case) != case.changes:
            raise EditsWouldBeLostError
        if phase is not None:
            self.cycles.note(volume, phase, result)
        if result.status != "refused":
            yield from self._present(volume, phase, result)
        return result

    def _present(self, volume: Node, phase: str | None, result: ValveResult) -> Job[None]:
        if (case := self.registry.caseAt(volume, phase)) is None:
            store = ValveStore.create(volume, phase)
            store.write("automatic", summarise(result))
            case = self.registry.add(store)
        case.show(result)
        for part in (case.refresh, case.drawCalcium):
            yield Step("Showing the result", 0.95)
            part()
        yield Step("Showing the result", 0.95)

    def _put(self, volume: Node, phase: str | None, result: ValveResult) -> None:
        finish(self._present(volume, phase, result))

    def _open(self, folder: Folder) -> ValveResult:
        return open_valve(folder)

    def _resultOf(self, case: ValveCase) -> ValveResult:
        return case.result()

    def resetEdits(self, volume: Node) -> ValveResult:
        case = self.case(volume)
        case.reset()
        result = case.result()
        case.drawCalcium()
        case.store.node("segmentation").CreateClosedSurfaceRepresentation()
        return result

    def choose(self, volume: Node, **choices: Any) -> ValveResult:
        """Change some of the reader's choices. None goes back to the automatic value.

        They hold for every phase of a sequence, but for `confirmed`, which is said of the one that is shown.

        Args:
            volume: A scan with a result.
            choices: `calcium_threshold_hu`, `virtual_valve_mm`, `lvot_depth_mm`, `valve_type` or `confirmed`.
        """
        case = self.case(volume)
        shared = {name: value for name, value in choices.items() if name != "confirmed"}
        for each in self.registry.casesOf(volume):
            each.store.write("choices", each.choices.but(**choices if each is case else shared).plain())
            each.noticeChange()
        result = case.result()
        case.drawCalcium()
        return result

    def showVirtualValve(self, volume: Node, shown: bool = True) -> None:
        self.case(volume).store.require("virtualValve")
        display = self.node(volume, "virtualValve").GetDisplayNode()
        display.SetVisibility2D(shown)
        display.SetVisibility3D(shown)

    def goOnByHand(self, volume: Node, refusal: ValveResult, *, discardEdits: bool = False) -> None:
        """Open a scan that `run` has refused. Place its landmarks and annulus, then `choose` its type and confirm."""
        scan = sequences.tagged_scan(volume, sequences.current_phase(volume))
        if refusal.status != "refused" or refusal.provenance.inputs["ct"] != checksum(scan):
            raise InputError("This is not a refusal of this scan.")
        if (case := self.registry.caseOf(volume)) and case.hasEdits() and not discardEdits:
            raise EditsWouldBeLostError
        self._put(volume, sequences.current_phase(volume), opened_for_reader(refusal, scan))
        self.show(volume)

    def missingLandmarks(self, volume: Node) -> list[str]:
        placed = dict(nodes.read_points(self.node(volume, "landmarks"), volume))
        return [name for name in LANDMARKS if name not in placed]

    def placeLandmark(self, volume: Node, name: str, point: Sequence[float]) -> None:
        """Put one of the eight landmarks at a point in world RAS."""
        if name not in LANDMARKS:
            raise InputError(f"The landmarks are {', '.join(LANDMARKS)}, not {name!r}.")
        self.case(volume).placeLandmark(name, _inScan(volume, [point])[0])

    def setAnnulus(self, volume: Node, points: Sequence[Sequence[float]]) -> None:
        """Replace the annulus contour by the curve through these points in world RAS."""
        self.case(volume).setContour(_inScan(volume, points))

    def show(self, volume: Node, *, turnViews: bool = True) -> None:
        scenery.highlight(None, None, turn=False)
        super().show(volume, turnViews=turnViews)

    def _turnViews(self, case: ValveCase) -> None:
        scenery.turnViews(case)

    def showMeasurement(self, volume: Node, key: str | None) -> None:
        """Draw the line or curve whose length is this measurement, and lay a slice view through it."""
        self.result(volume)
        scenery.highlight(self.case(volume), key, turn=True)
