"""Several phases through the command line and both panels."""

import json
from types import SimpleNamespace

import pytest
import slicer

from cardioseg import InputError, segment_chambers, segment_valve
from cardioseg.cli import main
from cardioseg.io.images import find_series
from cardioseg.measure.result import refused
from cardioseg.results import Finding, Provenance
from cardioseg.scene import sequences
from cardioseg.scene.nodes import FLIP
from cardioseg.scene.scans import add_scan
from cardioseg.training.cases import read_cases
from Testing.desktop import application, core
from Testing.desktop.actions import as_shown, click, drag, first_number, rigid_transform, run, settled, values
from Testing.desktop.application import wait_until


def written(folder):
    return json.loads((folder / "result.json").read_bytes())


def test_the_valve_follows_the_browser_and_each_phase_keeps_its_edits(widget, beat, tmp_path, monkeypatch):
    assert main(["valve", str(beat.root), "-o", str(tmp_path)]) == 0
    command = written(tmp_path / "valve")
    assert command["chosen_phases"] == {"systole": "2", "diastole": "1"}
    logic, phases, volume = widget.logic, widget.panel.phases, add_scan(find_series(beat.root), "beat")
    run(widget)
    assert values(logic.whole(volume)) == pytest.approx(
        {k: m["value"] for k, m in command["measurements"].items()}, abs=0.01
    )
    automatic = settled(widget)
    assert automatic == as_shown(logic.whole(volume))
    assert "In the views: phase 2." in phases.label.text

    logic.export(volume, tmp_path / "set" / "a", withCt=True)
    cases, bad = read_cases(tmp_path / "set", "valve", ["cusps"], print)
    assert not bad
    assert [(c.entry.name, c.facts.phase) for c in cases] == [("a/phase_01", "diastole"), ("a/phase_02", "systole")]

    systolic = logic.node(volume, "landmarks")
    drag(systolic, "ostium_l", [0, 0, 2])
    edited = settled(widget)
    assert edited["coronary_height_left"] > automatic["coronary_height_left"] + 0.5
    widget.panel.tree.items["geometric_height_rcc"].setSelected(True)
    assert not systolic.GetDisplayVisibility()
    assert logic.node(volume, "landmarks").GetDisplayVisibility()
    assert logic.result(volume).automatic is None
    phases.viewBox.currentIndex = 1
    assert settled(widget)["opening_area"] is None
    phases.viewBox.currentIndex = 0
    with pytest.raises(RuntimeError, match="edited"):
        logic.run(volume)

    sequences.browser_of(volume).SelectLastItem()
    click(phases.pinButtons["systole"])
    pinned = settled(widget)
    assert pinned["annulus_area"] == as_shown(logic.result(volume))["annulus_area"] < automatic["annulus_area"]
    logic.export(volume, tmp_path)
    core.save_and_reopen(tmp_path / "scene.mrb")
    wait_until(lambda: widget.panel.volume is not None)
    assert settled(widget) == pinned
    click(phases.pinButtons["systole"])
    assert settled(widget) == edited

    slicer.mrmlScene.Clear()
    volume = add_scan(find_series(beat.root), "again")
    assert logic.openCase(tmp_path) is volume
    assert as_shown(logic.whole(volume)) == pinned
    logic.showPhase(volume, 2)
    assert logic.result(volume).is_edited("coronary_height_left")

    logic.choose(volume, virtual_valve_mm=29)
    assert values(logic.whole(volume))["virtual_valve_diameter"] == pytest.approx(29)
    painted = [logic.node(volume, "segmentation")]
    editor = SimpleNamespace(
        segmentationNode=lambda: painted[-1], setSegmentationNode=painted.append, setSourceVolumeNode=id
    )
    monkeypatch.setattr(slicer.modules, "SegmentEditorWidget", SimpleNamespace(editor=editor), raising=False)
    logic.showPhase(volume, 1)
    assert painted[0] is not painted[-1] is logic.node(volume, "segmentation")
    volume.SetAndObserveTransformNodeID(rigid_transform().GetID())
    volume.HardenTransform()
    with pytest.raises(InputError, match="hardened on the volume but not on its sequence"):
        logic.result(volume)
    logic.showPhase(volume, 2)
    logic.cycles.note(volume, "3", refused(Provenance("valve"), [Finding("root_cut", "It is cut.")]))
    assert [phase.status == "refused" for phase in logic.whole(volume).cycle.results] == [False, False, True]


def test_the_chambers_give_an_ejection_fraction_and_points_stay_in_their_phase(beat, tmp_path):
    widget = application.open_module("PointGuidedSeg")
    try:
        logic, volume = widget.logic, add_scan(find_series(beat.whole), "beat")
        sequence = sequences.sequence_of(volume)
        sequence.SetAttribute("MultiVolume.FrameIdentifyingDICOMTagUnits", "%")
        sequence.SetAttribute("MultiVolume.FrameLabels", ",".join(str(12.5 * frame) for frame in range(8)))
        first = logic.run(volume)
        assert first.measurements["ejection_fraction_lv"].value == pytest.approx(beat.fraction, abs=4)
        assert first.measurements["edv_lv"].note.startswith("Phase 0% of R-R")
        shown = widget.panel.tree.items["ejection_fraction_lv"]
        assert first_number(shown.text(1)) == as_shown(first)["ejection_fraction_lv"]
        click(widget.panel.phases.plotButton)
        curves = slicer.mrmlScene.GetFirstNodeByName("chambers curves")
        assert list(slicer.util.arrayFromTableColumn(curves, "volume_lv")) == first.cycle.curve("volume_lv")

        logic.showPhase(volume, end_systole := first.measurements["esv_lv"].phase)
        logic.addPoint(volume, "lv", logic.result(volume).hints_lps["lv"] * FLIP + 2)
        assert not shown.text(1)
        second = logic.whole(volume)
        changed = [
            m.key
            for m, a, b in zip(first.cycle.moments, *(r.cycle.curve("volume_lv") for r in (first, second)), strict=True)
            if a != b
        ]
        assert changed == [end_systole]
        folder = logic.export(volume, tmp_path)
        assert len(list(folder.glob("phase_*/points_lv.mrk.json"))) == 1
        assert "Volumes, mL" in (folder / "report.html").read_text(encoding="utf-8")
    finally:
        application.close_module(widget)


def test_what_needs_one_phase_or_several_says_so(beat, ct):
    with pytest.raises(InputError, match="points belong to one phase"):
        segment_chambers(beat.whole, lv=[[0, 0, 0]])
    with pytest.raises(InputError, match="no phase 30%, only 1, 2, 3"):
        segment_valve(beat.root, systole="30%")
    with pytest.raises(InputError, match="among several phases"):
        segment_valve(ct, diastole=1)


def test_a_scan_from_slicers_database_names_its_series_and_position_and_nothing_else(volume, monkeypatch):
    class Database:
        isOpen = True

        def instanceValue(self, instance, tag):
            return (
                {"0020,0011": "7 ", "0018,5100": "HFP", "0020,9241": "Jane Doe", "0018,0050": "3.0"}[tag]
                if instance == "1.2"
                else ""
            )

    monkeypatch.setattr(slicer, "dicomDatabase", Database(), raising=False)
    volume.SetAttribute("DICOM.instanceUIDs", "1.2 1.3")
    assert sequences.tagged_scan(volume, None).tags == {
        "series_number": "7",
        "patient_position": "HFP",
        "slice_thickness_mm": "3",
    }
