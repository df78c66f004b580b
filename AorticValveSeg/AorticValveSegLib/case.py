"""One volume's valve: its automatic result, the reader's edits, and numbers that always match the nodes."""

import functools
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

import numpy as np
import vtk

from AorticValveSegLib.inputs import Inputs
from AorticValveSegLib.store import ValveStore, styleSegments
from cardioseg.anatomy import CUSPS, LANDMARKS, MARGIN_POINTS, VALVE_STRUCTURES, ValveType
from cardioseg.choices import Choices
from cardioseg.errors import InputError, UnmeasurableError
from cardioseg.geometry.frame import Array
from cardioseg.geometry.volume import Volume
from cardioseg.io.hounsfield import without_padding
from cardioseg.io.images import checksum
from cardioseg.io.summary import summarise, valve_from_summary
from cardioseg.measure.catalogue import ENTRIES
from cardioseg.measure.parts import CALCIUM
from cardioseg.measure.result import doubt_about, remeasured, valve_of
from cardioseg.measure.titles import VALVE_GROUPS
from cardioseg.measure.valve import VIRTUAL_VALVE_HEIGHT_MM, Valve
from cardioseg.results import Scan, ValveResult
from cardioseg.scene import nodes, table
from cardioseg.scene.case import UPDATING, Case
from cardioseg.scene.models import isosurface, sleeve
from cardioseg.scene.registry import Registry
from cardioseg.scene.scans import ScanLink, fingerprint
from cardioseg.scene.segments import read_segments, write_segments
from cardioseg.scene.store import Store


class ValveCase(Case[ValveResult]):
    """`changes` counts the edits so far, by which a late reply knows that it would overwrite one."""

    def __init__(self, store: Store, onChanged: Callable[[], None]) -> None:
        super().__init__(store, onChanged)
        self.changes = 0
        self._result = valve_from_summary(store.read("automatic"))
        self._stale = set(ENTRIES)
        self._inputs: Inputs | None = None
        self._automatic: ValveResult | None = None
        self._labels: tuple[object, Volume] | None = None
        self._calciumDrawn: object = None

    @property
    def isStale(self) -> bool:
        return bool(self._stale)

    @property
    def latest(self) -> ValveResult | None:
        return None if self.problem or self.isStale else self._result

    def rows(self) -> list[table.Row]:
        blanks = dict.fromkeys(ENTRIES, self.problem) if self.problem else dict.fromkeys(self._stale, UPDATING)
        return table.rows(self._result, VALVE_GROUPS, blanks)

    @property
    def choices(self) -> Choices:
        return Choices().but(**self.store.read("choices") or {})

    @property
    def foundType(self) -> ValveType | None:
        return self._result.found_type

    @property
    def calciumThreshold(self) -> float | None:
        """In HU: the reader's, or else the one that suits the scan's contrast."""
        return self.choices.calcium_threshold_hu or self._result.measurements["calcium_threshold"].value

    def result(self) -> ValveResult:
        """The up-to-date result, with the reader's edits."""
        self.noticeChange()
        self.refresh()
        if self.problem:
            raise InputError(f"Nothing is measured: {self.problem}")
        return self._result

    # Writing to the nodes

    def show(self, result: ValveResult) -> None:
        """Put a result into the nodes, edits and all. It takes the place of whatever they held."""
        automatic = result.automatic or result
        assert automatic.labels and result.labels
        scan = nodes.read_volume(self.scanNode)
        found = {name: point for name, point in automatic.landmarks_lps.items() if name in LANDMARKS}
        with self._ownWrites():
            self.store.make(*self.store.KINDS)
            self.store.write("automatic", summarise(replace(automatic, landmarks_lps=found)))
            self.store.write("scan", fingerprint(scan))
            self.store.write("choices", result.choices.plain())
            nodes.write_volume(self.store.node("automaticLabels"), automatic.labels)
            write_segments(self.store.node("segmentation"), result.labels, VALVE_STRUCTURES)
            styleSegments(self.store.node("segmentation"))
            points = result.landmarks_lps.items()
            nodes.write_points(self.store.node("landmarks"), [p for p in points if p[0] in LANDMARKS], self.volume)
            margins = [p for p in points if p[0] in MARGIN_POINTS]
            nodes.write_points(self.store.node("margins"), margins, self.volume)
            contour = result.edited_annulus_lps
            self._writeContour(np.zeros((0, 3)) if contour is None else contour)
            self.store.write("placed", {"annulus": []} | {name: None for name, _ in margins})
        untouched = len(found) == len(automatic.landmarks_lps) and automatic.edited_annulus_lps is None
        self._automatic = automatic if untouched and automatic.scan.voxels else None
        self._labels = self._inputs = None
        self._link = ScanLink(self.volume)
        self.observe()
        self.noticeChange()

    def reset(self) -> None:
        self._followScan()
        self.show(self._automaticResult())

    def placeLandmark(self, name: str, point_lps: Array) -> None:
        self.store.require("landmarks")
        placed = dict(nodes.read_points(self.store.node("landmarks"), self.volume)) | {name: point_lps}
        with self._ownWrites():
            nodes.write_points(self.store.node("landmarks"), list(placed.items()), self.volume)
        self.noticeChange()

    def setContour(self, points_lps: Array) -> None:
        with self._ownWrites():
            self.store.make("annulus")
            self._writeContour(points_lps)
        self.observe()
        self.noticeChange()

    def _writeContour(self, points: Array) -> None:
        if curve := self.store.node("annulus"):
            nodes.write_points(curve, [(f"annulus_{i + 1}", p) for i, p in enumerate(points)], self.volume)

    # Following the nodes

    def _readNodes(self) -> None:
        before = (self.problem, set(self._stale))
        try:
            self._followScan()
            inputs = Inputs.read(self.store)
        except InputError as error:
            self.problem, self._inputs, self._stale = str(error), None, set()
            affected = set()
        else:
            affected = set(ENTRIES) if self._inputs is None else inputs.affected(self._inputs)
            if affected:  # movements too small to count must still add up
                affected = set(ENTRIES) if self.problem else affected  # after a failure no earlier value holds
                self.problem, self._inputs = None, inputs
                self._stale |= affected
                self.changes += 1
        if (self.problem, self._stale) != before:
            self._writeTable()
        if affected or self.problem != before[0]:
            self._onChanged()

    def refresh(self) -> None:
        if not self._stale or self._inputs is None:
            return
        try:
            self._measure(self._inputs)
        except Exception as error:
            self.problem = f"the measurement failed ({error!r})"
            raise
        finally:
            self._stale = set()
            self._writeTable()
            self._onChanged()

    def _measure(self, inputs: Inputs) -> None:
        automatic = self._automaticResult()
        assert automatic.labels
        if self._labels is None or self._labels[0] != inputs.segments:
            labels = read_segments(self.store.node("segmentation"), VALVE_STRUCTURES, automatic.labels, self.volume)
            unchanged = np.array_equal(labels.array, automatic.labels.array)
            self._labels = inputs.segments, automatic.labels if unchanged else labels
        labels = self._labels[1]
        names = inputs.points.keys() | automatic.landmarks_lps.keys()
        moved = not all(nodes.same_place(inputs.points.get(name), automatic.landmarks_lps.get(name)) for name in names)
        redrawn = inputs.contour is not None or labels is not automatic.labels
        if moved or redrawn or inputs.choices != automatic.choices:
            known = {key: value for key, value in self._result.measurements.items() if key not in self._stale}
            self._result = remeasured(automatic, inputs.valve(labels), edited=True, known=known)
        else:
            self._result = automatic
        self._placeHandles(inputs)
        self._drawVirtualValve()

    def _placeHandles(self, inputs: Inputs) -> None:
        """Move the contour and the margin midpoints to the new measurements, except those that the reader has set."""
        result, placed, margins = self._result, self.store.read("placed"), []
        for cusp in CUSPS:
            path = result.measurements[f"effective_height_{cusp.key}"].path_lps
            if cusp.arantius in inputs.points:
                margins.append((cusp.arantius, inputs.points[cusp.arantius]))
            elif path is not None:
                margins.append((cusp.arantius, path[-1]))
                placed[cusp.arantius] = path[-1].tolist()
        with self._ownWrites():
            if handles := self.store.node("margins"):
                nodes.write_points(handles, margins, self.volume)
            if inputs.contour is None:
                contour = result.annulus.points_lps if result.annulus else np.zeros((0, 3))
                self._writeContour(contour)
                placed["annulus"] = contour.tolist()
            self.store.write("placed", placed)

    def _automaticResult(self) -> ValveResult:
        if self._automatic is None:
            stored, kept = valve_from_summary(self.store.read("automatic")), self.store.automaticLabels()
            labels = Volume(kept.array.copy(), kept.grid)
            scan = Scan.around(without_padding(nodes.read_volume(self.scanNode)), labels, stored.scan.axes)
            valve = Valve(labels, stored.landmarks_lps, choices=stored.choices)
            self._automatic = remeasured(replace(stored, scan=scan), valve)
        return self._automatic

    def _followScan(self) -> None:
        motion = self._followTransform()
        if motion and self._automatic and self._inputs and self._labels and self._labels[0] == self._inputs.segments:
            inputs = {**self._automatic.provenance.inputs, "ct": checksum(nodes.read_volume(self.scanNode))}
            automatic = replace(self._automatic, provenance=replace(self._automatic.provenance, inputs=inputs))
            self.show(remeasured(automatic, self._inputs.valve(self._labels[1]), edited=True).moved(motion))
            self.store.node("segmentation").CreateClosedSurfaceRepresentation()
        self._link.check(self.scanNode, self.store.read("scan"))

    def _drawVirtualValve(self) -> None:
        if model := self.store.node("virtualValve"):
            foot, surface = self._result.measurements["virtual_valve_diameter"].path_lps, vtk.vtkPolyData()
            if foot is not None:
                surface = sleeve(foot, VIRTUAL_VALVE_HEIGHT_MM * valve_of(self._result).annular_plane.normal)
            model.SetAndObservePolyData(surface)

    def drawCalcium(self) -> None:
        """Show the root's deposits above the threshold, at any height, unless the findings put them in doubt."""
        model, result = self.store.node("calcium"), self._result
        withheld = doubt_about([CALCIUM], result.findings, result.choices) is not None
        drawn = model, result.labels, self.calciumThreshold, withheld
        if model is None or self.problem or self.isStale or drawn == self._calciumDrawn:
            return
        surface, valve = vtk.vtkPolyData(), valve_of(result)
        valve = replace(valve, choices=replace(valve.choices, calcium_threshold_hu=self.calciumThreshold))
        with suppress(UnmeasurableError):
            if not withheld and (image := valve.calcium_image()):
                surface = isosurface(image, valve.calcium_threshold_hu)
        model.SetAndObservePolyData(surface)
        self._calciumDrawn = drawn


@functools.cache
def registry() -> Registry[ValveCase]:
    return Registry(ValveStore, ValveCase)
