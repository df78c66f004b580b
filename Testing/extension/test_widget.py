import json
import shutil

import numpy as np
import pytest
import slicer
import vtk
from PySide6 import QtCore, QtTest, QtWidgets

from cardioseg import open_valve
from cardioseg.cli import main
from cardioseg.geometry.volume import Volume
from cardioseg.io.case_scan import write_scan
from cardioseg.io.files import file_checksum
from cardioseg.io.images import read_volume
from cardioseg.networks.presets import SHIPPED, VALVE_STAGES, weights_file
from cardioseg.networks.weights import load_network, save_network
from cardioseg.scene.nodes import FLIP
from cardioseg.training.cases import read_cases
from Testing.desktop import application, core
from Testing.desktop.actions import as_shown, click, drag, run, settled, shown, table_values, values
from Testing.desktop.application import start, wait_until
from Testing.desktop.pythonqt import unwrap
from Testing.desktop.views import SliceView


def written(folder):
    return {
        key: m["value"] for key, m in json.loads((folder / "valve" / "result.json").read_text())["measurements"].items()
    }


@pytest.fixture(params=["simulated", "real"])
def scans(request, ct_file):
    """The files of two patients."""
    if request.param == "simulated":
        return ct_file, ct_file
    folder, known = request.getfixturevalue("real_data")
    return folder / known["totalseg_aorta"]["path"], folder / known["fumpe_a"]["path"]


def test_a_users_whole_session(widget, scans, tmp_path, monkeypatch):
    ui, logic = widget.ui, widget.logic
    assert not ui.runButton.enabled
    first = core.load_volume(scans[0])
    first.SetName("first")
    run(widget)
    automatic = shown(widget)
    assert main(["valve", str(scans[0]), "-o", str(tmp_path / "command")]) == 0
    assert values(logic.result(first)) == pytest.approx(written(tmp_path / "command"), abs=0.01)
    assert automatic == as_shown(open_valve(tmp_path / "command"))
    assert "CPU" in ui.deviceLabel.text or "NVIDIA" in ui.deviceLabel.text

    drag(logic.node(first, "landmarks"), "nadir_lcc", [0, 0, -2])
    assert shown(widget)["coronary_height_left"] is None
    after_nadir = settled(widget)
    assert after_nadir["coronary_height_left"] > automatic["coronary_height_left"] + 0.5
    drag(logic.node(first, "annulus"), "annulus_1", [0, 3, 0])
    edited = settled(widget)
    assert edited["nadir_ring_perimeter"] > after_nadir["nadir_ring_perimeter"] + 0.5
    assert (
        widget.panel.tree.items["nadir_ring_perimeter"].text(2)
        == f"edited; automatic {automatic['nadir_ring_perimeter']}"
    )

    second = core.load_volume(scans[1])
    ui.volumeSelector.setCurrentNode(second)
    assert set(shown(widget).values()) == {None}
    assert not logic.node(first, "segmentation").GetDisplayVisibility()
    run(widget)
    assert shown(widget) != edited
    ui.volumeSelector.setCurrentNode(first)
    assert shown(widget) == edited
    assert not logic.node(second, "landmarks").GetDisplayVisibility()

    core.save_and_reopen(tmp_path / "scene.mrb")
    first = slicer.mrmlScene.GetFirstNodeByName("first")
    start().processEvents()
    assert ui.volumeSelector.currentNode() is first
    assert settled(widget) == edited
    drag(logic.node(first, "landmarks"), "ostium_r", [0, 0, 2])
    final = settled(widget)
    assert final["coronary_height_right"] > edited["coronary_height_right"]

    monkeypatch.setattr(
        QtWidgets.QFileDialog, "getExistingDirectory", staticmethod(lambda *_: str(tmp_path / "export"))
    )
    click(ui.exportButton)
    folder = tmp_path / "export" / "valve"
    assert {p.name for p in folder.iterdir()} == {p.name for p in (tmp_path / "command" / "valve").iterdir()} | {
        "automatic"
    }
    assert (
        main(
            [
                "measure",
                str(folder / "segmentation.seg.nrrd"),
                f"--ct={scans[0]}",
                "--landmarks",
                str(folder / "landmarks.mrk.json"),
                "-o",
                str(tmp_path / "measured"),
            ]
        )
        == 0
    )
    assert written(tmp_path / "measured") == pytest.approx(written(tmp_path / "export"), abs=0.002)
    assert final == table_values(logic.node(first, "table")) == as_shown(logic.result(first))
    assert values(logic.result(first)) == pytest.approx(written(tmp_path / "export"), abs=0.002)


def test_selecting_a_row_draws_that_very_curve(widget, analysed):
    from AorticValveSegLib.scenery import highlightNodes

    for key, item in widget.panel.tree.items.items():
        unwrap(widget.ui.measurementTree).setCurrentItem(unwrap(item))
        measurement = widget.logic.result(analysed).measurements[key]
        assert bool(highlightNodes()) == (measurement.unit in ("mm", "mm2", "") and measurement.value is not None), key
        if highlightNodes():
            drawn = slicer.util.arrayFromModelPoints(highlightNodes()[0])
            assert np.linalg.norm(drawn[:, None] - measurement.path_lps * FLIP, axis=-1).min(axis=1).max() < 0.5, key
    drag(widget.logic.node(analysed, "landmarks"), "commissure_ln", [0, 0, 2])
    assert not highlightNodes()
    settled(widget)
    assert highlightNodes()


def test_the_table_is_always_that_of_the_scan_in_the_views(widget, analysed, ct_file, tmp_path):
    other = core.load_volume(ct_file)
    other.SetName("other")
    slicer.util.setSliceViewerLayers(background=other)
    wait_until(lambda: widget.ui.volumeSelector.currentNode() is other, 5)
    assert set(shown(widget).values()) == {None}
    assert not widget.logic.node(analysed, "segmentation").GetDisplayVisibility()
    core.save_and_reopen(tmp_path / "scene.mrb")
    wait_until(lambda: widget.ui.volumeSelector.currentNode().GetName() == "other", 5)


def test_a_new_run_and_reset_ask_before_dropping_edits(widget, analysed, answers):
    automatic = settled(widget)
    drag(widget.logic.node(analysed, "landmarks"), "ostium_r", [0, 0, 2])
    answers.extend([False, False, True])
    click(widget.ui.runButton)
    assert not widget.ui.cancelButton.visible
    click(widget.ui.resetButton)
    assert settled(widget) != automatic
    click(widget.ui.resetButton)
    assert settled(widget) == automatic


def test_cancel_ends_the_process_and_no_result_comes_late(widget, volume):
    click(widget.ui.runButton)
    wait_until(lambda: widget.ui.progressBar.value > 0)
    process = widget.logic.worker.process
    click(widget.ui.cancelButton)
    assert process.poll() is not None
    assert widget.ui.runButton.enabled
    QtTest.QTest.qWait(200)
    assert not slicer.util.getNodesByClass("vtkMRMLSegmentationNode")


def test_a_refusal_is_said_in_words(widget):
    slicer.util.addVolumeFromArray(np.zeros((50, 50, 50), np.int16), name="<b>water</b>")
    run(widget)
    assert widget.ui.messageLabel.text.startswith("<b>water</b>: No aortic root")
    assert unwrap(widget.ui.messageLabel).textFormat() == QtCore.Qt.PlainText
    assert not widget.ui.exportButton.enabled


def test_a_click_in_a_slice_view_starts_the_cascade_there(widget, volume, result):
    view, middle = SliceView("Red", 300), np.mean(list(result.landmarks_lps.values()), axis=0)
    view.logic.GetSliceNode().JumpSliceByCentering(*middle * FLIP)
    click(widget.ui.clickButton)
    view.click(150, 150)
    wait_until(lambda: not widget.ui.runButton.enabled, 5)
    wait_until(lambda: widget.ui.runButton.enabled)
    assert json.loads(widget.logic.result(volume).provenance.settings["start_lps_mm"]) == pytest.approx(middle, abs=1.5)
    assert not widget.ui.clickButton.checked
    assert not slicer.mrmlScene.GetFirstNodeByName("Click")


def test_the_harness_catches_what_slicer_would_swallow(widget, scene):
    widget.ui.viewsButton.connect("pressed()", lambda: 1 / 0)
    unwrap(widget.ui.viewsButton).pressed.emit()
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLTextNode")
    tag = node.AddObserver(vtk.vtkCommand.ModifiedEvent, lambda *_: [][0])
    node.Modified()
    node.RemoveObserver(tag)
    start().processEvents()
    assert [type(error) for error in scene] == [ZeroDivisionError, IndexError]
    scene.clear()
    with pytest.raises(AttributeError):
        widget.ui.runButton.connect("clicked(int)", lambda: None)
    with pytest.raises(TypeError):
        widget.ui.runButton.text()


def test_an_export_with_its_ct_is_a_case_to_train_on(widget, analysed, ct, tmp_path, monkeypatch, answers):
    drag(widget.logic.node(analysed, "landmarks"), "nadir_lcc", [0, 0, -2])
    corrected, folder = widget.logic.result(analysed).landmarks_lps["nadir_lcc"], tmp_path / "a"
    write_scan([Volume(ct.array[:8, :8, :8], ct.grid.part(np.s_[:8, :8, :8]))], folder)
    monkeypatch.setattr(QtWidgets.QFileDialog, "getExistingDirectory", staticmethod(lambda *_: str(folder)))
    widget.ui.withCtBox.checked = True
    settled(widget)
    answers += [False, True]
    click(widget.ui.exportButton)
    assert [path.name for path in folder.iterdir()] == ["ct.nii.gz"]
    click(widget.ui.exportButton)
    assert read_volume(folder / "ct_earlier_1.nii.gz").grid.shape == (8, 8, 8)
    (case,), bad = read_cases(tmp_path, "valve", VALVE_STAGES, print)
    assert not bad
    assert case.example.landmarks[1] == pytest.approx(corrected)
    slicer.mrmlScene.Clear()
    assert widget.logic.hasEdits(widget.logic.openCase(folder))


@pytest.mark.parametrize(("module", "stage"), [("AorticValveSeg", "root"), ("PointGuidedSeg", "lv")])
def test_each_module_remembers_its_weights(volume, module, stage, tmp_path, monkeypatch):
    monkeypatch.setattr(QtWidgets.QFileDialog, "getExistingDirectory", staticmethod(lambda *_: str(tmp_path)))
    widget = application.open_module(module)
    try:
        click(widget.ui.weightsButton)
        assert "not a folder of weights" in widget.ui.messageLabel.text
        shutil.copytree(SHIPPED, tmp_path, dirs_exist_ok=True)
        save_network(load_network(file := weights_file(tmp_path, stage)), file, {"seed": "own"})
        click(widget.ui.weightsButton)
        assert tmp_path.name in widget.ui.weightsLabel.text
        assert type(widget.logic)().run(volume).provenance.weights[file.name] == file_checksum(file)
        click(widget.ui.weightsButton)
        assert widget.logic.weightsFolder() is None
    finally:
        widget.logic.setWeightsFolder(None)
        application.close_module(widget)
