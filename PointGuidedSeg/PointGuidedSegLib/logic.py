"""PointGuidedSeg without its panel, for the Python console and for scripts."""

import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cardioseg.errors import InputError
from cardioseg.io.summary import chambers_from_summary
from cardioseg.measure.chamber_cycle import chamber_cycle
from cardioseg.measure.chambers import refused
from cardioseg.measure.saved_chambers import open_chambers
from cardioseg.results import Body, ChambersResult
from cardioseg.scene import installer, nodes, sequences, views, weights_setting
from cardioseg.scene.cycles import Cycles
from cardioseg.scene.logic import Folder, Logic
from cardioseg.scene.nodes import Node
from cardioseg.scene.worker_client import BUSY, WorkerError
from PointGuidedSegLib.case import DEFAULT_OPTIONS, ChamberCase
from PointGuidedSegLib.store import POINT_LISTS, ChamberStore
from PointGuidedSegLib.updater import updater

_FIELD_OF_VIEW_MM = 175.0


class PointGuidedSegLogic(Logic[ChamberCase, ChambersResult]):
    """Chambers are named `lv`, `rv`, `la` and `ra`. Those are also the roles of their point lists."""

    RESULT = ChambersResult

    def __init__(self) -> None:
        self.updater = updater()
        cycles = Cycles(self.updater.registry, chamber_cycle, chambers_from_summary, refused)
        super().__init__(self.updater.worker, self.updater.registry, cycles)

    def run(
        self,
        volume: Node,
        *,
        shapeOnly: bool | None = None,
        discardEdits: bool = False,
        device: str = "auto",
        weights: Folder | None = None,
        **pointLists: Node,
    ) -> ChambersResult:
        """Segment the chambers with the points that the volume has, if any, and put the result in the scene.

        Args:
            volume: A contrast CT or, with `shapeOnly`, any image. Of a sequence, every phase is run.
            shapeOnly: Use the points alone. None leaves the method as it is.
            discardEdits: Replace segments that have been painted.
            device: `auto`, `cpu`, `cuda` or `cuda:N`.
            weights: A folder of weights to use instead of the module's setting.
            **pointLists: Markups nodes to use from now on, as `lv=node` and so on.

        Returns:
            The result. If its status is `refused`, its findings say why.
        """
        self._protectEdits(volume, discardEdits)
        installer.ensure_packages()
        for chamber, markups in pointLists.items():
            self.usePointList(volume, chamber, markups)
        self.request(volume, discardEdits=True)
        if shapeOnly is not None:
            _set(self.registry.casesOf(volume), "shapeOnly", bool(shapeOnly))
        self._runWith(
            volume, {"device": device, "weights": weights_setting.folder_for("chambers", weights) if weights else None}
        )
        try:
            result = self.whole(volume)
        except InputError:
            self._runWith(volume, DEFAULT_OPTIONS)
            raise
        self.show(volume)
        if faults := [finding.message for finding in result.findings if finding.code == "unusable_points"]:
            raise InputError(faults[0])
        return result

    def _runWith(self, volume: Node, options: dict[str, str | None]) -> None:
        for case in self.registry.casesOf(volume):
            case.options = options

    def request(self, volume: Node, *, discardEdits: bool = False) -> None:
        """Have the networks run afresh, on every phase, without waiting for them."""
        self._protectEdits(volume, discardEdits)
        for case in [self._begin(volume, phase) for phase in sequences.phases_of(volume)] or [self.begin(volume)]:
            edited = case.hasEdits()
            if case.problem:
                nodes.between(volume, None)
                case.restart()
            elif edited:
                case.reset()
            case.forget()

    def begin(self, volume: Node) -> ChamberCase:
        """The case of the volume, or of the phase that it shows. It is made if there is none."""
        return self._begin(volume, sequences.current_phase(volume))

    def _begin(self, volume: Node, phase: str | None) -> ChamberCase:
        if case := self.registry.caseAt(volume, phase):
            return case
        nodes.read_volume(volume)
        nodes.between(volume, None)  # both raise for a volume that cannot be used
        store = ChamberStore.create(volume, phase)
        store.write("body", next((other.store.read("body") for other in self.registry.casesOf(volume)), None))
        case = self.registry.add(store)
        case.restart()
        return case

    def _resultOf(self, case: ChamberCase) -> ChambersResult:
        case.noticeChange()
        if case.isOutdated and not case.problem:
            installer.ensure_packages()
            case.failure = None
        try:
            while self.updater.hasWork:
                if self.updater.isBlocked:
                    raise WorkerError(BUSY)
                self.updater.step()
                time.sleep(0.002)
        except KeyboardInterrupt:
            self.updater.cancel()
            raise
        case.refresh()
        if case.latest is None:
            raise InputError(case.findings()[0])
        return replace(case.latest, ct=nodes.read_volume(case.scanNode))

    def pointList(self, volume: Node, chamber: str) -> Node:
        """The chamber's markups node, which is made if there is none."""
        case = self.begin(volume)
        if case.store.node(_known(chamber)) is None:
            case.store.make(chamber)
            case.observe()
        return case.store.node(chamber)

    def usePointList(self, volume: Node, chamber: str, markups: Node) -> None:
        """Take a chamber's points from this markups node from now on, or from none. The node is not copied."""
        _known(chamber)
        if markups is not None and not (hasattr(markups, "IsA") and markups.IsA("vtkMRMLMarkupsNode")):
            raise InputError(f"The points of {chamber} must be a markups node.")
        case = self.begin(volume)
        if markups is not None and any(case.store.node(key) is markups for key in POINT_LISTS if key != chamber):
            raise InputError(f'"{markups.GetName()}" already serves another chamber.')
        case.store.state.SetNodeReferenceID(chamber, markups.GetID() if markups else None)
        case.observe()
        case.noticeChange()

    def addPoint(self, volume: Node, chamber: str, point: Sequence[float]) -> None:
        """Add a point on a chamber's border, in world RAS."""
        self.pointList(volume, chamber).AddControlPointWorld(list(point))

    def setShapeOnly(self, volume: Node, shapeOnly: bool) -> None:
        _set([self.begin(volume)], "shapeOnly", bool(shapeOnly))

    def setBody(self, volume: Node, heightCm: float | None, weightKg: float | None) -> None:
        """Index the volumes to this body's surface area, or to none."""
        body = Body.of(heightCm, weightKg)
        _set(self.registry.casesOf(volume) or [self.begin(volume)], "body", body and [body.height_cm, body.weight_kg])

    def hint(self, volume: Node, chamber: str) -> list[float] | None:
        """Where, in world RAS, one more point would help this chamber most."""
        place = self.result(volume).hints_lps.get(_known(chamber))
        return None if place is None else nodes.apply(nodes.between(volume, None), place * nodes.FLIP).tolist()

    def resetEdits(self, volume: Node, chamber: str | None = None) -> ChambersResult:
        """Take back what was painted on one chamber, or on all. The points stay."""
        case = self.case(volume)
        case.noticeChange()
        case.refresh()
        case.reset(POINT_LISTS if chamber is None else [_known(chamber)])
        return self.result(volume)

    def _open(self, folder: Folder) -> ChambersResult:
        return open_chambers(folder)

    def _put(self, volume: Node, phase: str | None, result: ChambersResult) -> None:
        self._begin(volume, phase).show(result)

    def _turnViews(self, case: ChamberCase) -> None:
        case.refresh()
        if case.latest and case.latest.labels:
            middle, (left, back, up) = case.latest.labels.grid.corners().mean(axis=0), np.eye(3)
            views.jump_slices(case.volume, middle, _FIELD_OF_VIEW_MM)
            views.aim_cameras(case.volume, middle, 0.5 * left - back + 0.3 * up, up, 1.1 * _FIELD_OF_VIEW_MM)


def _set(cases: list[ChamberCase], name: str, value: object) -> None:
    for case in cases:
        case.store.write(name, value)
        case.noticeChange()


def _known(chamber: str) -> str:
    if chamber not in POINT_LISTS:
        raise InputError(f"The chamber must be one of {', '.join(POINT_LISTS)}, not {chamber!r}.")
    return chamber
