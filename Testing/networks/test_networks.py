import pytest
import torch

from cardioseg import InputError
from cardioseg.networks.device import choose_device
from cardioseg.networks.landmarks import probabilities, voxel_indices
from cardioseg.networks.network import peaks
from cardioseg.networks.presets import CHAMBER_STAGES, PRESETS, SHIPPED, VALVE_STAGES, weights_file
from cardioseg.networks.weights import build, load_network, save_network


def test_a_peak_is_read_between_voxels_and_a_far_decoy_does_not_pull_it():
    indices = voxel_indices(torch.empty(20, 12, 10))
    true, decoy = (
        torch.exp(-(indices - torch.tensor(at)).square().sum(1) / 2) for at in ([4.3, 5.5, 4.8], [16.0, 5, 5])
    )
    position, mass = peaks(probabilities((true + 0.25 * decoy).log().view(1, 20, 12, 10)), 3.5)
    assert position[0].tolist() == pytest.approx([4.3, 5.5, 4.8], abs=0.02)
    assert mass.item() == pytest.approx(0.8, abs=0.02)


def test_a_saved_network_gives_the_same_answers(tmp_path):
    torch.manual_seed(0)
    network, image = build(PRESETS["compact"]["fine"]), torch.randn(1, 1, 16, 32, 16)
    save_network(network, tmp_path / "w.safetensors", {})
    for before, after in zip(network(image)[:3], load_network(tmp_path / "w.safetensors")(image)[:3], strict=True):
        torch.testing.assert_close(before, after, atol=5e-3, rtol=0)


def test_a_pickle_is_not_loaded_as_weights(tmp_path):
    torch.save({}, tmp_path / "w.safetensors")
    with pytest.raises(InputError, match="not a CardioSeg weights file"):
        load_network(tmp_path / "w.safetensors")


@pytest.mark.parametrize("stage", VALVE_STAGES + CHAMBER_STAGES)
def test_the_shipped_weights_are_the_compact_preset(stage):
    assert load_network(weights_file(SHIPPED, stage)).plan == PRESETS["compact"][stage]


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine whose GPU does not work")
def test_a_gpu_that_is_listed_but_unusable_falls_back_and_says_why(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    device, description = choose_device("auto")
    assert device.type == "cpu"
    assert "GPU is not usable" in description
    with pytest.raises(InputError, match="cuda is not usable"):
        choose_device("cuda")
