"""How quick the module feels, through its real panel and Slicer's scene. Views are not drawn. Use a quiet machine."""

import argparse
import statistics
import time
from pathlib import Path

from Testing.desktop import application, core
from Testing.desktop.actions import drag, erase, position


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scan", type=Path)
    options = parser.parse_args()
    widget = application.open_module()
    volume, runs, stalls = core.load_volume(options.scan), [], []
    for _ in range(4):
        start = time.perf_counter()
        widget.ui.runButton.click()
        stalls += [time.perf_counter() - start, application.wait_until(lambda: widget.ui.runButton.enabled)]
        runs.append(time.perf_counter() - start)
    again = statistics.median(runs[1:])
    print(f"first run {runs[0]:.2f} s; later runs {again:.2f} s; longest stall {1000 * max(stalls):.0f} ms")

    def followed():
        """Milliseconds from now until the table is whole again."""
        start = time.perf_counter()
        application.wait_until(lambda: not widget.panel.case.isStale)
        return 1000 * (time.perf_counter() - start)

    for role, label in (
        ("landmarks", "nadir_rcc"),
        ("landmarks", "commissure_ln"),
        ("margins", "arantius_lcc"),
        ("annulus", "annulus_2"),
    ):
        times = []
        for _ in range(7):
            start = time.perf_counter()
            drag(widget.logic.node(volume, role), label, [0.1, 0.2, -0.2])
            times.append(1000 * (time.perf_counter() - start) + followed())
        print(f"drag {label}: median {statistics.median(times):.0f} ms, worst {max(times):.0f} ms")
    erase(
        widget.logic.node(volume, "segmentation"),
        "ncc",
        position(widget.logic.node(volume, "margins"), "arantius_ncc"),
        2,
    )
    print(f"segment edit: {followed():.0f} ms")
    application.close_module(widget)


if __name__ == "__main__":
    main()
