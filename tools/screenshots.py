"""Draw the manual's pictures: the real panel, beside views rendered by Slicer's own displayable managers."""

import argparse
from pathlib import Path

import numpy as np
from PIL import Image, ImageQt

from Testing.desktop import application, core
from Testing.desktop.actions import drag
from Testing.desktop.pythonqt import unwrap
from Testing.desktop.views import SliceView, ThreeDView

SIDE = 350


def press(widget, button):
    button.click()
    application.wait_until(lambda: widget.ui.runButton.enabled)


def use_valve(widget):
    press(widget, widget.ui.runButton)
    widget.panel.tree.items["geometric_height_rcc"].setSelected(True)


def size_valve(widget):
    press(widget, widget.ui.runButton)
    widget.ui.virtualValveBox.click()
    widget.panel.tree.items["valve_to_coronary_left"].setSelected(True)


def correct_valve(widget):
    press(widget, widget.ui.runButton)
    drag(widget.logic.node(widget.panel.volume, "landmarks"), "nadir_lcc", [0.5, 0, -2])
    widget.logic.show(widget.panel.volume)


def use_chambers(widget):
    """Propose all four, then follow the panel's hints for the left ventricle."""
    logic, volume = widget.logic, widget.panel.volume
    widget.ui.runButton.click()
    widget.ui.heightBox.value, widget.ui.weightBox.value = 172.0, 74.0
    widget.ui.lvButton.click()
    for _ in range(8):
        logic.addPoint(volume, "lv", logic.hint(volume, "lv"))
    logic.result(volume)
    logic.show(volume)


def main():
    uses = {
        "AorticValveSeg": use_valve,
        "sizing": size_valve,
        "correcting": correct_valve,
        "PointGuidedSeg": use_chambers,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", choices=uses)
    parser.add_argument("output", type=Path)
    parser.add_argument("--ct", type=Path, help="a scan to show instead of the simulated example")
    options = parser.parse_args()
    widget = application.open_module("PointGuidedSeg" if options.picture == "PointGuidedSeg" else "AorticValveSeg")
    views = [SliceView("Red", SIDE), ThreeDView(SIDE), SliceView("Green", SIDE), SliceView("Yellow", SIDE)]
    if options.ct:
        display = core.load_volume(options.ct).GetDisplayNode()
        display.SetAutoWindowLevel(False)
        display.SetWindowLevel(800, 200)
    else:
        press(widget, widget.ui.exampleButton)
    uses[options.picture](widget)
    application.start().processEvents()

    panel = np.array(ImageQt.fromqpixmap(unwrap(widget.parent).grab()).convert("RGB"))
    red, three_d, green, yellow = (view.pixels() for view in views)
    picture = np.hstack([panel, np.vstack([np.hstack([red, three_d]), np.hstack([green, yellow])])])
    Image.fromarray(picture).save(options.output, optimize=True)
    application.close_module(widget)


if __name__ == "__main__":
    main()
