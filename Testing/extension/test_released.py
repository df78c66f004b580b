"""What version 0.1.0 stored must open whole: a corrected case, the scene that it came from, and a small network."""

import json
import shutil
from pathlib import Path

import pytest
import slicer
import torch

from cardioseg.networks.weights import load_network
from Testing.desktop.actions import values


@pytest.fixture
def released(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "released" / "0.1.0.zip", tmp_path)
    return tmp_path


@pytest.mark.parametrize("source", ["case", "scene"])
def test_a_corrected_valve(logic, released, source):
    if source == "scene":
        assert slicer.mrmlScene.ReadFromMRB(str(released / "scene.mrb"))
    volume = logic.openCase(released / "case") if source == "case" else slicer.util.getNode("case")
    stored = json.loads((released / "case" / "valve" / "result.json").read_bytes())["measurements"]
    assert values(logic.result(volume)) == pytest.approx({key: own["value"] for key, own in stored.items()}, abs=0.01)
    automatic = logic.resetEdits(volume).measurements["coronary_height_left"].value
    assert automatic == pytest.approx(stored["coronary_height_left"]["automatic"], abs=0.01)


def test_weights(released):
    logits = load_network(released / "valve_cusps.safetensors")(torch.linspace(-1, 1, 512).view(1, 1, 8, 8, 8)).labels
    assert logits[0, :, 3, 4, 5].tolist() == pytest.approx([-0.2077, -1.0529, -0.3484, 0.0435, -0.2168], abs=1e-3)
