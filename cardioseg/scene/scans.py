"""Which scan a result belongs to, and whether a volume node still holds that scan."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import slicer

from cardioseg.errors import InputError
from cardioseg.geometry.frame import Frame
from cardioseg.geometry.volume import Grid, Volume
from cardioseg.io.case import CT
from cardioseg.io.listing import Series
from cardioseg.phases import chosen_scan, scan_checksum
from cardioseg.results import Result
from cardioseg.scene import sequences
from cardioseg.scene.nodes import Node, add_node, read_volume, write_volume


def fingerprint(volume: Volume) -> dict[str, Any]:
    """Enough to tell within milliseconds that a node holds other voxels, or holds them elsewhere."""
    upright = volume.upright()
    sample = np.ascontiguousarray(upright.array[::3, ::7, ::7], np.float32)
    return {"voxels": hashlib.sha256(sample.data).hexdigest(), "corners": upright.grid.corners().tolist()}


def same_scan(first: dict[str, Any], second: dict[str, Any]) -> bool:
    return first["voxels"] == second["voxels"] and np.allclose(first["corners"], second["corners"], rtol=0, atol=0.01)


class ScanLink:
    """Ties result nodes to a volume node."""

    def __init__(self, volume: Node) -> None:
        self._parent = volume.GetParentTransformNode() if volume else None
        self._checked: tuple[int, Grid] | None = None

    def check(self, volume: Node, stored: dict[str, Any]) -> None:
        """Raise unless the node holds the scan with this fingerprint."""
        if volume is None:
            raise InputError("the scan was deleted")
        scan, time = read_volume(volume), volume.GetImageData().GetMTime()
        if (
            self._checked
            and self._checked[0] == time
            and np.array_equal(self._checked[1].corners(), scan.grid.corners())
        ):
            return
        if not same_scan(fingerprint(scan), stored):
            raise InputError("the scan has changed since it was analysed")
        self._checked = time, scan.grid

    def hardened_by(self, volume: Node) -> Frame | None:
        """The rigid motion, if the same voxels have been moved since the last check, as hardening a transform does."""
        if volume is None or self._checked is None or volume.GetImageData() is None:
            return None
        (time, before), now = self._checked, read_volume(volume).grid
        if time != volume.GetImageData().GetMTime() or np.allclose(before.corners(), now.corners(), rtol=0, atol=1e-6):
            return None
        turn = now.steps @ np.linalg.inv(before.steps)
        return (
            Frame(now.origin - turn @ before.origin, turn) if np.allclose(turn @ turn.T, np.eye(3), atol=1e-5) else None
        )

    def follow_parent(self, volume: Node, followers: Iterable[Node]) -> None:
        """If the volume has a new parent transform, give it to the nodes that shared the old one."""
        if volume is not None and volume.GetParentTransformNode() is not self._parent:
            for node in followers:
                if node.GetParentTransformNode() is self._parent:
                    node.SetAndObserveTransformNodeID(volume.GetTransformNodeID())
            self._parent = volume.GetParentTransformNode()


def add_scan(scan: Volume | Series, name: str) -> Node:
    """Several phases become a sequence, for which the volume that is returned stands."""
    if isinstance(scan, Series):
        volume = add_scan(scan.phases[0].read(), name)
        sequences.fill_sequence(volume, scan.phases)
        return volume
    node = write_volume(add_node("vtkMRMLScalarVolumeNode", slicer.mrmlScene.GenerateUniqueName(name)), scan)
    node.CreateDefaultDisplayNodes()
    node.GetDisplayNode().SetAutoWindowLevel(False)
    node.GetDisplayNode().SetWindowLevel(1000, 250)
    return node


def scan_of(result: Result, folder: Path) -> Node:
    """The loaded volume that a saved result was made from; failing that, the case's `ct.nii.gz`, which is loaded.

    A result that was made without its CT records no checksum, and is matched by its grid.
    """
    wanted = result.provenance.inputs.get("ct")

    def matches(scan: Volume | Series) -> bool:
        if wanted or isinstance(scan, Series):
            return scan_checksum(scan) == wanted
        return result.ct_grid is not None and scan.grid.coincides(result.ct_grid)

    loaded = []
    for node in slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode"):
        with suppress(InputError):  # not a 3D scan
            phases = tuple(sequences.phases_of(node).values())
            held: list[Volume | Series] = [read_volume(node), *([Series("1", phases)] if phases else [])]
            if node.GetClassName() == "vtkMRMLScalarVolumeNode" and any(map(matches, held)):
                loaded.append(node)
            elif value := next((v for v, phase in sequences.phases_of(node).items() if matches(phase.read())), None):
                sequences.go_to(node, value)
                loaded.append(node)
    if len(loaded) == 1 or (loaded and wanted):
        return loaded[0]
    case = folder.parent if folder.name == result.FOLDER else folder
    if (case / CT).exists() and matches(scan := chosen_scan(case / CT, None, None)):
        return add_scan(scan, case.resolve().name)
    if loaded:
        raise InputError("Several loaded scans fit this result; keep only its own.")
    raise InputError("Load the CT that this result was made from, then open the result again.")
