"""One volume's chambers: the points, what the networks made of them, and what a reader has painted over that."""

import functools
import uuid
from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np

from cardioseg.anatomy import CHAMBERS
from cardioseg.errors import InputError
from cardioseg.geometry.frame import Frame
from cardioseg.geometry.volume import Grid, Volume
from cardioseg.io.hounsfield import without_padding
from cardioseg.io.images import checksum
from cardioseg.io.summary import chambers_from_summary, summarise
from cardioseg.measure.chambers import for_body, measured
from cardioseg.measure.titles import CHAMBER_GROUPS
from cardioseg.results import Body, ChambersResult, Provenance
from cardioseg.scene import nodes, table
from cardioseg.scene.case import UPDATING, Case
from cardioseg.scene.registry import Registry
from cardioseg.scene.scans import ScanLink, fingerprint
from cardioseg.scene.segments import read_segments, revision, write_segments
from cardioseg.scene.store import Store
from PointGuidedSegLib.inputs import Question
from PointGuidedSegLib.painting import paintedChambers, withPaint
from PointGuidedSegLib.store import OWN, POINT_LISTS, ChamberStore

DEFAULT_OPTIONS: dict[str, str | None] = {"device": "auto", "weights": None}
_PAINTABLE_MM = 240
_UNASKED = ChambersResult(Provenance("chambers"), {})


class ChamberCase(Case[ChambersResult]):
    """Changed points need the networks, which `Updater` runs. Changed segments need only `refresh`.

    Attributes:
        question: The points and method as they are now.
        failure: A question that could not be answered, and why. It is not asked again unless the user does so.
        painted: The chambers whose segments a reader has changed. New points leave those as they are.
        contested: Those of them whose points have changed since, and about which the user has not been asked.
        scanToken: Changes when answers that are under way, and the worker's copy of the scan, no longer apply.
        options: The device and weights to use.
    """

    def __init__(self, store: Store, onChanged: Callable[[], None]) -> None:
        super().__init__(store, onChanged)
        self.question = Question({}, False)
        self.failure: tuple[Question, str] | None = None
        self.painted: set[str] = set()
        self.contested: set[str] = set()
        self.scanToken = uuid.uuid4().hex
        self.options = DEFAULT_OPTIONS
        summary = store.read("automatic")
        self._result = self._automatic = chambers_from_summary(summary) if summary else _UNASKED
        self._asked: set[str] = set()
        self._segments: Volume | None = None
        self._seen: object = None
        self._measured: object = False

    @property
    def isOutdated(self) -> bool:
        """Whether the segments are not those of the points."""
        return not self._automatic.measurements or not self.question.matches(Question.answeredBy(self._automatic))

    @property
    def needsNetworks(self) -> bool:
        return self.isOutdated and not self.problem and not self.whyUnanswered

    @property
    def whyUnanswered(self) -> str | None:
        return self.failure[1] if self.isOutdated and self.failure and self.question.matches(self.failure[0]) else None

    @property
    def needsMeasuring(self) -> bool:
        return not self.problem and self._seen != self._measured

    @property
    def body(self) -> Body | None:
        return Body(*stored) if (stored := self.store.read("body")) else None

    @property
    def latest(self) -> ChambersResult | None:
        return None if self.problem or self.isOutdated or self.needsMeasuring else self._result

    @property
    def whyBlank(self) -> str | None:
        return self.problem or self.whyUnanswered

    def rows(self) -> list[table.Row]:
        keys = [] if self.latest else [key for titles in CHAMBER_GROUPS.values() for key in titles]
        blanks = dict.fromkeys(keys, self.whyBlank or UPDATING)
        return table.rows(self._result, CHAMBER_GROUPS, blanks)

    def findings(self) -> list[str]:
        return [self.whyUnanswered] if self.whyUnanswered and not self.problem else super().findings()

    # Writing to the nodes

    def restart(self) -> None:
        """Begin again with the volume as it is now. Only the points stay."""
        self._adoptScan()
        self._write(_UNASKED, None)

    def forget(self) -> None:
        """Have the networks run again, even if the points are the same."""
        self._automatic, self.failure = replace(self._automatic, measurements={}), None
        self.announce()

    def show(self, result: ChambersResult) -> None:
        """Put a result into the nodes, with its points and edits. It takes the place of whatever they held."""
        with self._ownWrites():
            self._adoptScan()
            for key in POINT_LISTS:
                self._replaceList(key, result.points_lps.get(key, np.zeros((0, 3))))
            self.store.write("shapeOnly", result.shape_only)
            self.store.write("body", result.body and [result.body.height_cm, result.body.weight_kg])
        self._write(result.automatic or result, result.labels)

    def take(self, answer: ChambersResult) -> None:
        """Show what the networks made of some points, except where a reader has painted."""
        self.noticeChange()
        self.refresh()
        moved = Question.answeredBy(answer).moved(Question.answeredBy(self._automatic))
        self.contested |= (moved & self.painted) - self._asked
        self._asked |= self.contested
        self.failure = None
        self._write(answer, self._withPaint(answer, self.painted))

    def reset(self, chambers: Collection[str] = POINT_LISTS) -> None:
        self._followScan()
        self._load()
        kept = self.painted - set(chambers) if self.store.node("segmentation") else set()
        self._write(self._automatic, self._withPaint(self._automatic, kept))

    def _withPaint(self, automatic: ChambersResult, kept: set[str]) -> Volume | None:
        return withPaint(automatic.labels or self._blank(), self._segments, kept) if kept and self._segments else None

    def _adoptScan(self) -> None:
        self.store.write("scan", fingerprint(nodes.read_volume(self.scanNode)))
        self._link, self.scanToken, self.failure = ScanLink(self.volume), uuid.uuid4().hex, None

    def _replaceList(self, key: str, points: np.ndarray) -> None:
        """A list that holds other points may be the user's own, so it is let go and not overwritten."""
        held = [position for _, position in nodes.read_points(self.store.node(key), self.volume)]
        if not nodes.same_place(held, points):
            if old := self.store.node(key):
                old.SetDisplayVisibility(False)
            self.store.state.RemoveNodeReferenceIDs(key)
            if len(points):
                self.store.make(key)
                named = [(f"{key}_{index + 1}", point) for index, point in enumerate(points)]
                nodes.write_points(self.store.node(key), named, self.volume)

    def _blank(self) -> Volume:
        return Volume(np.zeros((2, 2, 2), np.uint8), Grid.lattice(nodes.read_volume(self.scanNode).grid, (2, 2, 2)))

    def _write(self, automatic: ChambersResult, segments: Volume | None) -> None:
        """`segments` is None where they are the automatic labels."""
        drawn = automatic.labels or self._blank()
        shown = segments or drawn
        with self._ownWrites():
            self.store.make("segmentation", "table", "automaticLabels")
            self.store.write("automatic", summarise(automatic) if automatic.measurements else None)
            nodes.write_volume(self.store.node("automaticLabels"), drawn)
            room = np.maximum((_PAINTABLE_MM - np.array(shown.grid.shape)) // 2, 0)
            write_segments(self.store.node("segmentation"), shown, CHAMBERS, paintable=shown.grid.padded(room))
        self._automatic = replace(automatic, ct_grid=nodes.read_volume(self.scanNode).grid)
        self._segments, self._seen, self._measured = shown, None, False
        self.observe()
        self._readInputs()
        if self.problem:
            self.announce()
        else:
            self._measure(shown)

    # Following the nodes

    def _readNodes(self) -> None:
        before = (self.problem, self._seen, self.question)
        self._readInputs()
        if (self.problem, self._seen, self.question) != before:
            self.announce()

    def _readInputs(self) -> None:
        try:
            self._followScan()
            self.store.require("segmentation")
            self.store.automaticLabels()
            question = Question.read(self.store)
            self._seen = revision(self.store.node("segmentation"), CHAMBERS, self.volume), self.body
        except InputError as error:
            self.problem = str(error)
        else:
            self.problem = None
            if not question.matches(self.question):  # movements too small to count must still add up
                self.question = question

    def announce(self) -> None:
        self._writeTable()
        self._onChanged()

    def refresh(self) -> None:
        if self.needsMeasuring:
            self._load()
            drawn = self.store.automaticLabels()
            self._measure(read_segments(self.store.node("segmentation"), CHAMBERS, drawn, self.volume))

    def _load(self) -> None:
        """A scene keeps the automatic labels apart from the rest of their result."""
        if self._automatic.ct_grid is None:
            stored = self.store.automaticLabels()
            labels = Volume(stored.array.astype(np.uint8), stored.grid) if stored.array.any() else None
            self._automatic = replace(self._automatic, labels=labels, ct_grid=nodes.read_volume(self.scanNode).grid)

    def _measure(self, segments: Volume) -> None:
        automatic = result = self._automatic
        self.painted = (
            set() if segments is automatic.labels else paintedChambers(segments, automatic.labels or self._blank())
        )
        self._asked &= self.painted
        self.contested &= self.painted
        if self.painted:
            withheld = {key: reason for key, reason in automatic.withheld.items() if key not in self.painted}
            edited = replace(automatic, labels=segments, withheld=withheld)
            result = replace(measured(edited, without_padding(nodes.read_volume(self.scanNode))), automatic=automatic)
        self._result = for_body(result, self.body) if automatic.measurements else result
        self._segments, self._measured = segments, self._seen
        if not self.isOutdated:
            self._markStrays()
        self.announce()

    def _markStrays(self) -> None:
        """Slicer draws the points that are not selected in another colour. A user's own list is left as it is."""
        with self._ownWrites():
            for key in POINT_LISTS:
                markups, strays = self.store.node(key), self._automatic.strays.get(key, ())
                for number, index in enumerate(
                    nodes.placed_indices(markups) if markups and markups.GetAttribute(OWN) else []
                ):
                    if markups.GetNthControlPointSelected(index) == (number in strays):
                        markups.SetNthControlPointSelected(index, number not in strays)

    def _followScan(self) -> None:
        if (motion := self._followTransform()) and self._segments and not self.needsMeasuring:
            self._moveWithScan(motion, self._segments)
        self._link.check(self.scanNode, self.store.read("scan"))

    def _moveWithScan(self, motion: Frame, segments: Volume) -> None:
        automatic = self._automatic.moved(motion)
        inputs = {**automatic.provenance.inputs, "ct": checksum(nodes.read_volume(self.scanNode))}
        self._adoptScan()
        with self._ownWrites():
            for key, points in self.question.points.items():
                nodes.move_points(self.store.node(key), motion.to_lps(points), self.volume)
        self._write(replace(automatic, provenance=replace(automatic.provenance, inputs=inputs)), segments.moved(motion))
        self.store.node("segmentation").CreateClosedSurfaceRepresentation()


@functools.cache
def registry() -> Registry[ChamberCase]:
    return Registry(ChamberStore, ChamberCase)
