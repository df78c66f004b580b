import csv
import itertools
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch

from cardioseg import InputError, segment_valve, train
from cardioseg.cli import main
from cardioseg.networks.presets import CHAMBER_STAGES, PRESETS, SHIPPED, VALVE_STAGES, weights_file
from cardioseg.networks.weights import load_network, provenance_of
from cardioseg.training import job
from cardioseg.training.convention import landmark_offsets, systematic
from cardioseg.training.examples import example_of
from cardioseg.training.losses import label_loss, landmark_loss
from cardioseg.training.optimiser import Muon, Optimisers
from cardioseg.training.recipes import Recipe
from cardioseg.training.samples import Sample
from cardioseg.training.sources import Simulator, Sources
from cardioseg.valve.views import hinge_frame


@pytest.fixture(autouse=True)
def few_hearts(monkeypatch):
    monkeypatch.setattr(job, "_PROCEDURAL_HEARTS", 1)


@pytest.fixture(scope="module")
def examples(ct, truth, heart):
    return dict.fromkeys(VALVE_STAGES, example_of(ct, truth)) | dict.fromkeys(
        CHAMBER_STAGES, example_of(heart.ct, heart.truth)
    )


@pytest.mark.parametrize("simulated", [0, 1])
@pytest.mark.parametrize("stage", VALVE_STAGES + CHAMBER_STAGES)
def test_samples_are_what_the_shipped_network_learned(case, examples, stage, simulated):
    """Fails if the simulator, the views or the order of labels drift away from the weights."""
    sources = Sources(stage, PRESETS["compact"][stage], 4, Simulator([case.scan.patient.heart]))
    samples = itertools.islice(sources.training(0, [examples[stage]], simulated), 3)
    batch = Sample(*map(torch.stack, zip(*samples, strict=True)))
    with torch.inference_mode():
        output = load_network(weights_file(SHIPPED, stage)).answer(batch.image)
    assert label_loss(output.labels, batch.labels, batch.labelled) < 0.5
    if output.heat is not None and not simulated:
        assert landmark_loss(output.heat, batch.landmarks)[1] < 0.9


def test_training_lowers_the_loss_resumes_and_loses_nothing(tmp_path, monkeypatch):
    small = replace(
        PRESETS["compact"]["coarse"], shape=(16,) * 3, spacing_mm=4, widths=(8, 16), encoder=(1, 1), decoder=(1,)
    )
    monkeypatch.setitem(PRESETS["compact"], "coarse", small)
    path = weights_file(tmp_path, "coarse")
    for steps in ("20", "45"):
        assert main(["train", "coarse", "--steps", steps, "--rate=0.03", "-o", str(tmp_path)]) == 0
    with (tmp_path / "valve_coarse_losses.csv").open(encoding="utf-8-sig") as file:
        rows = np.array(list(csv.reader(file))[1:], float)
    assert rows[:, 0].tolist() == list(range(1, 46))
    assert (rows[-15:, 1:].mean(axis=0) < 0.9 * rows[:15, 1:].mean(axis=0)).all()
    assert load_network(path).plan == small
    assert np.float32(1e-30) * np.float32(1e-10) > 0  # denormals are back, as scipy needs them
    assert {"preset": "compact", "seed": "0", "steps": "45"}.items() <= provenance_of(path).items()

    with pytest.raises(InputError, match="seed or start"):
        train("coarse", tmp_path, steps=70, start_from=shutil.copy(path, tmp_path / "start"))
    path.with_suffix(".checkpoint").unlink()
    train("coarse", tmp_path, steps=1)
    assert provenance_of(tmp_path / "valve_coarse_earlier_1.safetensors")["steps"] == "45"


def test_fine_tuning_gives_a_folder_that_the_job_takes(labelled, ct, result, tmp_path):
    train("fine", tmp_path, data=labelled, steps=2)
    before, after = (load_network(weights_file(folder, "fine")).state_dict() for folder in (SHIPPED, tmp_path))
    changed = {name.partition(".")[0] for name in before if not torch.equal(before[name], after[name])}
    assert "local_head" in changed
    assert "type_head" not in changed
    tuned = segment_valve(ct, weights=tmp_path)
    assert tuned.provenance.weights != result.provenance.weights
    assert tuned.landmarks_lps["nadir_lcc"] == pytest.approx(result.landmarks_lps["nadir_lcc"], abs=0.5)


def test_simulated_samples_take_on_the_data_sets_convention(case, examples):
    example, lower = examples["fine"], np.outer(np.arange(8) < 3, [0, 0, -3])
    moved = replace(example, landmarks=example.landmarks + lower @ hinge_frame(example.landmarks).axes.T)
    before, after = (landmark_offsets([own] * 4, torch.device("cpu")) for own in (example, moved))
    assert after - before == pytest.approx(lower, abs=0.7)
    plain, shifted = (
        next(Sources("fine", PRESETS["compact"]["fine"], 0, Simulator([case.scan.patient.heart], [], own)).training(0))
        for own in (0 * lower, lower)
    )
    heights = [float((own.landmarks[3:6] - own.landmarks[:3]).mean(0).norm()) for own in (plain, shifted)]
    assert heights[1] > heights[0] + 0.5


def test_a_convention_is_told_from_scatter_outliers_and_gaps():
    gaps = np.random.default_rng(0).normal([2, 0, 0], 0.4, (10, 3))
    gaps[0, 0], gaps[:, 2] = 30, np.nan
    assert systematic(gaps) == pytest.approx([2, 0, 0], abs=0.25)


def test_what_is_not_labelled_is_not_punished():
    logits = 20 * torch.eye(3)[None, :, :, None, None]
    shares = torch.tensor([[1.0, 1, 0], [0, 0, 0], [0, 0, 0]])[None, :, :, None, None]  # the last voxel is not known
    assert label_loss(logits, shares, torch.tensor([[True, False, True]])) == pytest.approx(0, abs=1e-4)
    assert label_loss(logits, shares, torch.tensor([[True, True, True]])) > 1


def test_a_muon_step_is_equally_long_in_every_direction():
    torch.manual_seed(0)
    kernel = torch.zeros(4, 3, 3, 3, 3, requires_grad=True)
    kernel.grad = torch.randn_like(kernel) * torch.tensor([1, 2, 5, 20]).view(4, 1, 1, 1, 1)
    Muon([kernel], lr=0.1).step()
    assert torch.linalg.svdvals(kernel.detach().flatten(1)).tolist() == pytest.approx([0.1] * 4, rel=0.01)


@pytest.mark.skipif(not hasattr(torch, "GradScaler"), reason="this torch scales only on a GPU")
def test_a_scaled_loss_takes_the_same_step():
    moves = []
    for scaled in (False, True):
        layer = torch.nn.Linear(1, 1, bias=False)
        before = layer.weight.item()
        Optimisers(layer, Recipe(1, 0.1, optimiser="sgd"), scaled=scaled).step(layer(torch.ones(1)).sum(), 1)
        moves.append(layer.weight.item() - before)
    assert moves == pytest.approx([-0.199] * 2, abs=1e-4)


def test_fitting_the_types_changes_the_head_alone(tmp_path):
    states = []
    for stage in ("fine", "types", "fine"):  # the last has nothing left to do, and must not undo the second
        train(stage, tmp_path, steps=3, start_from=SHIPPED)
        states.append(load_network(weights_file(tmp_path, "fine")).state_dict())
    before, _, after = states
    assert {name.partition(".")[0] for name in before if not torch.equal(before[name], after[name])} == {"type_head"}
