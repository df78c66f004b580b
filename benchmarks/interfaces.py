"""Each job through each interface. `speed` runs this in fresh processes; it prints when each job starts and ends."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.inputs import case_list, scan

SIZES = {"small": ("small", "small", 3, 3), "usual": ("usual", "usual", 3, 3), "ten times": ("long", "usual", 10, 30)}
"""The single scan; the scan of the phases and of the batch; the number of phases; the number of cases."""


def command(ct, phases, cases, out):
    def call(*arguments):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        return lambda: subprocess.run([sys.executable, "-m", "cardioseg", *arguments], check=True, **quiet)

    yield "valve", call("valve", ct, "-o", out)
    files = out / "valve" / "segmentation.seg.nrrd", "--landmarks", out / "valve" / "landmarks.mrk.json"
    yield "measure", call("measure", *files, "--ct", ct, "-o", out / "again")
    yield "chambers", call("chambers", ct, "-o", out)
    yield "all phases", call("valve", phases, "-o", out / "phases")
    yield "batch", call("batch", cases, "-o", out / "batch")


def python(ct, phases, cases, out):
    import cardioseg.report.folder
    from cardioseg import measure_valve, run_batch, segment_chambers, segment_valve

    results = []
    yield "valve", lambda: results.append(segment_valve(ct))
    yield "report", lambda: results.pop().save(out)
    files = (out / "valve" / name for name in (cardioseg.io.case.SEGMENTATION, cardioseg.io.case.LANDMARKS))
    yield "measure", lambda: measure_valve(*files, ct=ct)
    yield "chambers", lambda: segment_chambers(ct)
    yield "all phases", lambda: segment_valve(phases)
    yield "batch", lambda: run_batch(cases, out / "batch")


def in_slicer(ct, phases, cases, out, *, clicking):
    """Scans are loaded, and the worker is up, before the clock starts."""
    import slicer
    from PySide6 import QtWidgets

    from cardioseg import find_series
    from cardioseg.scene.scans import add_scan
    from Testing.desktop import application, core
    from Testing.desktop.actions import drag, run

    valve, chambers = (application.open_module(name) for name in ("AorticValveSeg", "PointGuidedSeg"))
    application.wait_until(lambda: valve.panel.device and chambers.panel.device)
    QtWidgets.QFileDialog.getExistingDirectory = staticmethod(lambda *_: str(out))

    def segment():
        valve.ui.volumeSelector.setCurrentNode(volume)
        run(valve) if clicking else valve.logic.run(volume)

    def edit():
        drag(valve.logic.node(volume, "landmarks"), "nadir_rcc", [0.3, 0.2, -0.4])
        application.wait_until(lambda: valve.panel.case.latest) if clicking else valve.logic.result(volume)

    def propose():
        chambers.ui.volumeSelector.setCurrentNode(volume)
        chambers.ui.runButton.click() if clicking else chambers.logic.run(volume)
        application.wait_until(lambda: chambers.panel.case.latest)

    volume = core.load_volume(ct)
    yield "valve", segment
    yield "measure", edit
    yield "report", valve.ui.exportButton.click if clicking else lambda: valve.logic.export(volume, out)
    assert (out / "valve" / "report.html").exists()
    yield "chambers", propose
    slicer.mrmlScene.Clear()
    volume = add_scan(find_series(phases), "phases")
    yield "all phases", segment
    slicer.mrmlScene.Clear()
    if not clicking:  # a panel reviews a batch, but does not start one
        yield "batch", lambda: valve.logic.startBatch(cases, out / "batch").wait()
    for widget in (valve, chambers):
        application.close_module(widget)


INTERFACES = {
    "command": command,
    "Python": python,
    "Slicer logic": lambda *inputs: in_slicer(*inputs, clicking=False),
    "widget": lambda *inputs: in_slicer(*inputs, clicking=True),
}


def inputs_of(size):
    single, repeated, phases, cases = SIZES[size]
    return scan(single), scan(f"{repeated}_x{phases}"), case_list(repeated, cases)


if __name__ == "__main__":
    interface, size, *wanted = sys.argv[1:]
    with tempfile.TemporaryDirectory() as folder:
        for job, action in INTERFACES[interface](*inputs_of(size), Path(folder)):
            start = time.time()
            action()
            print("\n" + json.dumps([job, start, time.time()]), flush=True)
            if job in wanted:
                break
