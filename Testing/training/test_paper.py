"""The paper preset. For a test to train its networks, they are shown smaller crops or are made narrower."""

import csv
import json
from contextlib import nullcontext
from dataclasses import replace
from itertools import islice, repeat

import numpy as np
import pytest
import torch

from cardioseg import segment_valve, train
from cardioseg.cli import main
from cardioseg.evaluation.comparison import compare
from cardioseg.geometry.volume import Volume
from cardioseg.io.case import save_result
from cardioseg.io.case_scan import write_scan
from cardioseg.networks.network import Network, Output
from cardioseg.networks.presets import PRESETS, SHAPE_STAGES
from cardioseg.networks.weights import build, load_network
from cardioseg.networks.windows import segment_in_windows
from cardioseg.training import augmentation, loop
from cardioseg.training.examples import example_of
from cardioseg.training.recipes import RECIPES
from cardioseg.training.sources import Simulator, Sources

PAPER = PRESETS["paper"]


@pytest.mark.parametrize(
    ("stage", "spacing", "millions", "labels", "levels"),
    [("coarse", 1.5, 4.5, 0, 0), ("fine", 0.5, 4.5, 0, 0), ("root", 0.4, 31.2, 2, 4), ("cusps", 0.4, 31.2, 4, 4)],
)
def test_the_valves_networks_have_the_published_shape(stage, spacing, millions, labels, levels, monkeypatch):
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())
    with torch.device("meta"):  # shapes, without the arithmetic
        network = build(plan := PAPER[stage])
        output = network(torch.empty(1, 1, *plan.shape))
    assert (plan.spacing_mm, round(sum(p.numel() for p in network.parameters()) / 1e6, 1)) == (spacing, millions)
    assert output.labels.shape == (1, labels, 128, 128, 128)
    assert [own.shape[2] for own in output.coarser] == [64, 32, 16, 8][:levels]
    assert labels or output.heat.shape == (1, 8, 128, 128, 128)


@pytest.mark.parametrize(("stage", "side", "spacing"), [("fine", 32, 1.5), ("cusps", 64, 0.8), ("lv", 32, 6)])
def test_each_design_at_full_width_learns_by_its_recipe(stage, side, spacing, ct, truth, heart, tmp_path):
    torch.manual_seed(0)
    shape = (side, 32, 32) if stage == "cusps" else (side,) * 3
    plan = replace(PAPER[stage], shape=shape, spacing_mm=spacing, points=30, greys=PAPER["fine"].greys)
    example = example_of(heart.ct, heart.truth) if stage == "lv" else example_of(ct, truth)
    (sample,) = Sources(stage, plan, 0, Simulator()).validation([example])
    run = loop.Run(
        stage, replace(RECIPES["paper"][stage], steps=6, batch=1), tmp_path / "w", lambda _: iter([sample] * 6)
    )
    (history,) = loop.train(build(plan), run, print)
    totals = [sum(row.values()) - row["step"] for row in history]
    assert totals[-1] < totals[0] - 0.01


def test_windows_and_mirrors_put_every_voxel_back_in_its_place():
    class Threshold(Network):
        def forward(self, image):
            return Output(torch.cat([0 * image, image], dim=1))

    image = torch.randn(21, 5, 8, generator=torch.Generator().manual_seed(0))
    found = segment_in_windows(Threshold(replace(PAPER["root"], shape=(8, 8, 8))), image)
    torch.testing.assert_close(found[1], image.sigmoid())


def test_landmarks_follow_an_elastic_warp():
    place = np.array([[14.0, 20, 17]])
    spot = np.exp(-np.square(np.moveaxis(np.indices((32, 40, 36)), 0, -1) - place).sum(-1) / 4)
    warped, moved = augmentation.bent(np.random.default_rng(1), torch.tensor(spot.tolist()), place)
    assert np.linalg.norm(moved - place) > 0.9
    assert moved[0] == pytest.approx(np.unravel_index(int(warped.argmax()), spot.shape), abs=0.6)


def test_the_cascade_runs_on_networks_that_the_preset_has_trained(labelled, ct, truth, tmp_path, monkeypatch):
    for stage, spacing in {"coarse": 2.2, "fine": 1.6, "root": 2, "cusps": 1.4}.items():
        monkeypatch.setitem(
            PAPER, stage, replace(PAPER[stage], shape=(32,) * 3, spacing_mm=spacing, widths=(16, 16, 16))
        )
    make = Sources._labelled  # one sample is enough to learn one case by heart
    monkeypatch.setattr(Sources, "_labelled", lambda *given, augmented: repeat(next(make(*given, augmented=False))))
    train(["coarse", "fine"], tmp_path, data=labelled, preset="paper", steps=130, rate=5e-4)
    train(["root", "cusps"], tmp_path, data=labelled, preset="paper", steps=70, rate=0.05, batch=1)
    found = compare("", truth, segment_valve(ct, weights=tmp_path))
    assert np.mean(list(found.landmarks["final"].values())) < 5
    assert found.segments["root"].dice > 0.75
    assert min(found.segments[cusp].dice for cusp in ("rcc", "lcc", "ncc")) > 0.15


def test_one_command_splits_trains_tests_and_evaluates_the_chambers(heart, tmp_path, monkeypatch):
    for stage in SHAPE_STAGES:
        monkeypatch.setitem(PAPER, stage, replace(PAPER[stage], shape=(32, 32, 16), spacing_mm=6, widths=(16, 16)))
    ct = heart.ct
    for number in range(5):
        save_result(replace(heart.truth, ct_grid=ct.grid), tmp_path / "set" / str(number))
        write_scan([Volume(ct.array + number, ct.grid)], tmp_path / "set" / str(number))
    options = "train lv --preset paper --fold 2 --points 50 --steps 90 --rate 1 --batch 1"
    assert main([*options.split(), f"--data={tmp_path}/set", f"-o{tmp_path}/out"]) == 0
    assert load_network(tmp_path / "out" / "fold_2" / "chambers_lv.safetensors").plan.points == 50
    with (tmp_path / "out" / "splits_chambers.csv").open(encoding="utf-8-sig") as file:
        tested = [row["case"] for row in csv.DictReader(file) if row["fold_2"] == "test"]
    assert [path.name for path in (tmp_path / "out" / "predictions").iterdir()] == tested
    summary = json.loads((tmp_path / "out" / "evaluation_chambers_fold_2" / "summary.json").read_bytes())
    assert (list(summary["segments"]), list(summary["measurements"])) == (["lv"], ["volume_lv"])
    assert summary["segments"]["lv"]["dice"]["mean"] > 0.3


@pytest.mark.parametrize("stage", ["fine", "root", "cusps"])
def test_augmented_samples_keep_their_labels_on_the_image(stage, ct, truth):
    plan = replace(PAPER[stage], shape=(48, 48, 48), spacing_mm=1.2, greys=(-1000, 1000, 0, 1))
    example = example_of(ct, truth)
    if stage == "fine":  # the scan is made a bright spot at one landmark
        away = np.linalg.norm(np.moveaxis(example.near.grid.points(), 0, -1) - example.landmarks[0], axis=-1)
        example = replace(example, near=Volume(900 * np.exp(-away / 5), example.near.grid))
    for sample in islice(Sources(stage, plan, 0, Simulator()).training(0, [example], 0), 6):
        image, labels = sample.image[0], sample.labels
        if stage == "fine":
            assert sample.landmarks[0].tolist() == pytest.approx(
                np.unravel_index(int(image.argmax()), image.shape), abs=1.2
            )
        else:
            assert (image[labels[1:].sum(0) > 0.9] > 100).float().mean() > 0.9
