"""How soon a new point shows, through the real panel and Slicer's scene. Views are not drawn. Use a quiet machine."""

import argparse
import statistics
import time
from pathlib import Path

import numpy as np

from cardioseg.anatomy import CHAMBERS
from cardioseg.geometry.masks import surface_lps
from cardioseg.scene.nodes import FLIP
from cardioseg.simulation.clicks import clicks
from Testing.desktop import application, core


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scan", type=Path)
    widget = application.open_module("PointGuidedSeg")
    logic, volume, rng = widget.logic, core.load_volume(parser.parse_args().scan), np.random.default_rng(0)
    application.wait_until(lambda: widget.panel.device)

    def timed(action):
        """Milliseconds until the segments and the table are new, and until the 3D surfaces are too."""
        start = time.perf_counter()
        action()
        application.wait_until(lambda: widget.panel.case.latest)
        shown, segments = time.perf_counter(), logic.node(volume, "segmentation").GetSegmentation()
        application.wait_until(lambda: segments.ContainsRepresentation("Closed surface"))
        return 1000 * (shown - start), 1000 * (time.perf_counter() - start)

    print(f"first proposal: {timed(widget.ui.runButton.click)[0]:.0f} ms")
    borders = {chamber.key: surface_lps(logic.result(volume).labels, chamber.label) for chamber in CHAMBERS}

    def add(key, count=1):
        for point in clicks(rng, borders[key], count, error_mm=1.5):
            logic.addPoint(volume, key, point * FLIP)

    for count in (10, 100):
        for key in borders:
            add(key, count - logic.pointList(volume, key).GetNumberOfControlPoints())
        for shape_only in (True, False):
            logic.setShapeOnly(volume, shape_only)
            logic.result(volume)
            shown, surfaces = zip(*(timed(lambda key=key: add(key)) for key in [*borders] * 4), strict=True)
            print(
                f"{'points alone' if shape_only else 'with the image'}, from {count} points on each chamber:",
                f"median {statistics.median(shown):.0f} ms, worst {max(shown):.0f} ms;",
                f"3D after {statistics.median(surfaces):.0f} ms",
            )
    application.close_module(widget)


if __name__ == "__main__":
    main()
