"""The nodes that hold one volume's valve result, and how they look."""

from typing import ClassVar

from cardioseg.anatomy import ANNULUS_COLOUR, CUSPS, LUMEN, VIRTUAL_VALVE_COLOUR
from cardioseg.scene.nodes import Node
from cardioseg.scene.store import Store, stylePoints

_POINT_STYLES = {
    "landmarks": ((1.0, 0.45, 0.1), 2.0),
    "margins": ((0.85, 0.45, 1.0), 1.6),
    "annulus": (ANNULUS_COLOUR, 1.1),
}


class ValveStore(Store):
    JOB, MARK = "valve", "CardioSeg.Valve"
    KINDS: ClassVar = {
        "segmentation": ("vtkMRMLSegmentationNode", "valve"),
        "landmarks": ("vtkMRMLMarkupsFiducialNode", "landmarks"),
        "margins": ("vtkMRMLMarkupsFiducialNode", "free margin midpoints"),
        "annulus": ("vtkMRMLMarkupsClosedCurveNode", "annulus"),
        "calcium": ("vtkMRMLModelNode", "calcium"),
        "virtualValve": ("vtkMRMLModelNode", "virtual valve"),
        "table": ("vtkMRMLTableNode", "measurements"),
        "automaticLabels": ("vtkMRMLLabelMapVolumeNode", "automatic valve"),
    }
    EDITABLE = ("segmentation", "landmarks", "margins", "annulus")
    SHOWN = (*EDITABLE, "calcium", "virtualValve")

    def style(self, role: str, node: Node) -> None:
        display = node.GetDisplayNode()
        if role == "calcium":
            display.SetColor(1.0, 1.0, 0.95)
            display.SetScalarVisibility(False)
        elif role == "virtualValve":
            display.SetColor(VIRTUAL_VALVE_COLOUR)
            display.SetOpacity(0.45)
            display.SetBackfaceCulling(False)
            display.SetSliceIntersectionThickness(2)
            display.SetVisibility3D(False)
        elif role in _POINT_STYLES:
            stylePoints(node, *_POINT_STYLES[role], labelled=role == "landmarks")
            # Points stay where the hand puts them, instead of jumping to whichever surface lies behind.
            display.SetSnapMode(display.SnapModeUnconstrained)
            display.SetLineThickness(0.4)
            node.SetFixedNumberOfControlPoints(role != "annulus")


def styleSegments(segmentation: Node) -> None:
    display = segmentation.GetDisplayNode()
    display.SetSegmentOpacity3D(LUMEN.key, 0.16)
    display.SetSegmentOpacity2DFill(LUMEN.key, 0.0)
    for cusp in CUSPS:
        display.SetSegmentOpacity2DFill(cusp.key, 0.6)
