"""Volumes that show one phase of a sequence at a time. A phase is known here by its index value."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import slicer

from cardioseg.geometry.volume import Grid, Volume
from cardioseg.io.image_series import stated_numbers, stated_percents
from cardioseg.io.listing import Phase, in_order
from cardioseg.scene.nodes import Node, add_node, read_volume, write_volume

_SERIES_NUMBER, _POSITION, _PERCENT, _THICKNESS = "0020,0011", "0018,5100", "0020,9241", "0018,0050"


@dataclass(frozen=True, eq=False)
class _Voxels:
    node: Node

    def grid(self) -> Grid:
        return self.read().grid

    def read(self) -> Volume:
        return read_volume(self.node)


def browser_of(volume: Node) -> Node:
    """None unless the volume stands for a sequence of several."""
    browsers = slicer.util.getNodesByClass("vtkMRMLSequenceBrowserNode") if volume else []
    return next((b for b in browsers if (own := b.GetSequenceNode(volume)) and own.GetNumberOfDataNodes() > 1), None)


def sequence_of(volume: Node) -> Node:
    return (browser := browser_of(volume)) and browser.GetSequenceNode(volume)


def current_phase(volume: Node) -> str | None:
    if (browser := browser_of(volume)) is None or browser.GetSelectedItemNumber() < 0:
        return None
    sequence, value = (
        browser.GetSequenceNode(volume),
        browser.GetMasterSequenceNode().GetNthIndexValue(browser.GetSelectedItemNumber()),
    )
    item = sequence.GetItemNumberFromIndexValue(value, False)
    return sequence.GetNthIndexValue(item) if item >= 0 else None


def go_to(volume: Node, phase: str) -> None:
    browser = browser_of(volume)
    browser.SetPlaybackActive(False)
    browser.SetSelectedItemNumber(browser.GetMasterSequenceNode().GetItemNumberFromIndexValue(phase, False))


def voxels_node(volume: Node, phase: str | None) -> Node:
    """The node that holds a phase's voxels whichever phase is shown, or None if it is gone."""
    if phase is None:
        return volume
    return (sequence := sequence_of(volume)) and sequence.GetDataNodeAtValue(phase)


def is_adrift(volume: Node) -> bool:
    """Whether the volume lies elsewhere than the phase that it shows, and will stay so until the browser moves."""
    item = voxels_node(volume, current_phase(volume))
    if item is None or browser_of(volume).GetSaveChanges(sequence_of(volume)):
        return False
    return not np.allclose(read_volume(volume).grid.corners(), read_volume(item).grid.corners(), rtol=0, atol=0.01)


def phases_of(volume: Node) -> dict[str, Phase]:
    """By index value, in the order of time. A plain volume has none."""
    if (sequence := sequence_of(volume)) is None:
        return {}
    values = [sequence.GetNthIndexValue(item) for item in range(sequence.GetNumberOfDataNodes())]
    percents = stated_percents(
        lambda name: sequence.GetAttribute(name) or "", sequence.GetIndexUnit() or "", " ".join(values), len(values)
    )
    frames = {_Voxels(sequence.GetDataNodeAtValue(value)): value for value in values}
    ordered = in_order(_phase(frame, percent) for frame, percent in zip(frames, percents, strict=True))
    return {frames[phase.voxels]: phase for phase in ordered}  # type: ignore[index]


def tagged_scan(volume: Node, phase: str | None) -> Volume:
    """A view of the voxels, with what is known of their series and phase."""
    node = voxels_node(volume, phase)
    scan = read_volume(node)
    known = (
        _phase(_Voxels(node), stated_numbers(_dicom(node, _PERCENT), 1)[0])
        if phase is None
        else phases_of(volume)[phase]
    )
    return Volume(scan.array, scan.grid, tags=known.tags)


def _phase(voxels: _Voxels, percent: float | None) -> Phase:
    number, (thickness,) = _dicom(voxels.node, _SERIES_NUMBER), stated_numbers(_dicom(voxels.node, _THICKNESS), 1)
    return Phase(
        voxels,
        percent=percent,
        series_number=int(number) if number.isdecimal() else None,
        patient_position=_dicom(voxels.node, _POSITION),
        thickness_mm=thickness if thickness and thickness > 1.1 * max(voxels.node.GetSpacing()) else None,
    )


def _dicom(node: Node, tag: str) -> str:
    """From Slicer's DICOM database, if the volume was loaded through it."""
    instances, database = (
        (node.GetAttribute("DICOM.instanceUIDs") or "").split(),
        getattr(slicer, "dicomDatabase", None),
    )
    return database.instanceValue(instances[0], tag).strip() if instances and database and database.isOpen else ""


def fill_sequence(volume: Node, phases: Sequence[Phase]) -> None:
    """Make the volume stand for a new sequence of these phases."""
    sequence, browser = (add_node(f"vtkMRML{kind}Node", volume.GetName()) for kind in ("Sequence", "SequenceBrowser"))
    sequence.SetIndexName("phase")
    sequence.SetIndexUnit("" if phases[0].percent is None else "%")
    for phase in phases:
        frame = write_volume(slicer.vtkMRMLScalarVolumeNode(), phase.read())
        sequence.SetDataNodeAtValue(frame, f"{phase.number if phase.percent is None else phase.percent:g}")
    browser.AddProxyNode(volume, sequence, False)
    browser.SetSelectedItemNumber(0)
