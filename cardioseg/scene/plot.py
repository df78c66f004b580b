"""A cycle's curves in Slicer's plot view. Its nodes are not saved: the results can make them again."""

import numpy as np
import slicer

from cardioseg.anatomy import CHAMBERS, CURVE_COLOUR, LINE_COLOUR
from cardioseg.measure.titles import symbol
from cardioseg.results import Result
from cardioseg.scene.nodes import Node, add_node, in_scene

_COLOURS = {f"volume_{chamber.key}": chamber.colour for chamber in CHAMBERS} | {"opening_area": LINE_COLOUR}


def _passing(kind: str, name: str) -> Node:
    node = add_node(kind, name)
    node.SetSaveWithScene(False)
    return node


class CurvePlot:
    def __init__(self) -> None:
        self._table: Node = None
        self._chart: Node = None

    def open(self, result: Result | None) -> None:
        assert result and result.cycle
        if not (in_scene(self._table) and in_scene(self._chart)):
            self._table = _passing("vtkMRMLTableNode", f"{result.FOLDER} curves")
            self._chart = _passing("vtkMRMLPlotChartNode", f"{result.FOLDER} curves")
            self.follow(result)
            for key in result.cycle.curves:
                series = _passing("vtkMRMLPlotSeriesNode", key)
                series.SetAndObserveTableNodeID(self._table.GetID())
                series.SetPlotType(series.PlotTypeScatter)
                series.SetXColumnName("time")
                series.SetYColumnName(key)
                series.SetColor(_COLOURS.get(key, CURVE_COLOUR))
                self._chart.AddAndObservePlotSeriesNodeID(series.GetID())
        slicer.modules.plots.logic().ShowChartInLayout(self._chart)

    def follow(self, result: Result | None) -> None:
        """With no result the plot is emptied, so that it is never stale or another patient's."""
        if not (in_scene(self._table) and in_scene(self._chart)):
            return
        if result is None or (cycle := result.cycle) is None:
            self._table.GetTable().SetNumberOfRows(0)
            self._table.Modified()
            return
        columns = [np.array(values, float) for values in (cycle.times, *map(cycle.curve, cycle.curves))]
        slicer.util.updateTableFromArray(self._table, columns, ["time", *cycle.curves])
        self._chart.SetXAxisTitle(cycle.time_title)
        self._chart.SetYAxisTitle(symbol(result.measurements[cycle.curves[0]].unit))
