"""Samples of labelled scans, as the papers make them. Validation takes them without augmentation."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch

from cardioseg.anatomy import CHAMBERS, VALVE_STRUCTURES
from cardioseg.chambers import views
from cardioseg.geometry.frame import Array, Frame
from cardioseg.geometry.masks import surface_lps
from cardioseg.geometry.volume import Grid
from cardioseg.networks.presets import PRESETS, Plan
from cardioseg.simulation.clicks import clicks
from cardioseg.simulation.fields import Rng
from cardioseg.tensors import to_tensor
from cardioseg.training import augmentation
from cardioseg.training.examples import HeartExample, ValveExample
from cardioseg.training.samples import Sample, pick
from cardioseg.valve import crops

_CPU = torch.device("cpu")
_FOREGROUND_SHARE = 0.33
_DRAWS_OF_A_CASE = 10


def _marked(example: ValveExample) -> Array:
    return example.landmarks[np.isfinite(example.landmarks).all(axis=1)]


def _root_lps(example: ValveExample) -> Array:
    """As much of the root as the root's network is shown."""
    if example.labels is None:
        return _marked(example)
    return example.root_lps[crops.root_crop(PRESETS["paper"]["root"], _marked(example)).contains(example.root_lps)]


def foreground_greys(stage: str, examples: Sequence[ValveExample]) -> tuple[float, ...]:
    """A U-Net's `Plan.greys`: the 0.5th and 99.5th percentile, the mean and the SD of all that it is to label."""
    values = []
    for example in examples:
        assert example.labels
        labels = example.labels.at(example.root_lps).round()
        values.append(example.near.at(example.root_lps[labels > (stage == "cusps")]))
    hu = np.concatenate(values).astype(float)
    return tuple(round(float(value), 1) for value in (*np.percentile(hu, [0.5, 99.5]), hu.mean(), max(hu.std(), 1)))


def published_landmarks(
    stage: str, plan: Plan, rng: Rng, examples: Sequence[ValveExample], *, augmented: bool
) -> Iterator[Sample]:
    while True:
        example = pick(rng, examples)
        if stage == "coarse":
            ct, grid = example.far, crops.coarse_crop(plan, example.scan, _marked(example).mean(axis=0))
        else:
            ct, grid = example.near, crops.fine_crop(plan, _root_lps(example))
        if augmented:
            grid = augmentation.moved(rng, grid, degrees=15, scale=rng.uniform(0.8, 1.2), shift=0.08)
        image, indices = crops.greys(plan, ct, grid, _CPU, example.scan), grid.to_index(example.landmarks)
        if augmented:
            image, indices = augmentation.bent(rng, image * rng.uniform(0.75, 1.25) + rng.uniform(-0.25, 0.25), indices)
        yield Sample.of(image[None], torch.zeros(0, 0, 0, 0), to_tensor(indices.astype(np.float32)))


def published_patches(
    stage: str, plan: Plan, rng: Rng, examples: Sequence[ValveExample], *, augmented: bool
) -> Iterator[Sample]:
    """Beyond its crop a patch is of the mean grey, and has no labels."""
    while True:
        example = pick(rng, examples)
        root = _root_lps(example)
        crop = crops.root_crop(plan, _marked(example)) if stage == "root" else crops.cusps_crop(plan, root)
        room = np.maximum(np.subtract(crop.shape, plan.shape), 0) * plan.spacing_mm / 2
        middle = crop.corners().mean(axis=0)
        on_foreground = rng.random() < _FOREGROUND_SHARE
        offset = np.clip(rng.choice(root) - middle, -room, room) if on_foreground else rng.uniform(-room, room)
        grid = Grid.centred(Frame(middle + offset, np.eye(3)), plan.shape, plan.spacing_mm)
        if augmented:
            turned, scaled = rng.random(2) < 0.2
            grid = augmentation.moved(rng, grid, degrees=30 * turned, scale=rng.uniform(0.7, 1.4) if scaled else 1)
        inside = to_tensor(crop.depth_of(grid) >= 0)
        image, shares = (
            crops.greys(plan, example.near, grid, _CPU, example.scan) * inside,
            example.shares(grid, len(VALVE_STRUCTURES)),
        )
        image = augmentation.regreyed(rng, image) if augmented else image
        sample = Sample.of(image[None], shares.sum(0, keepdim=True) if stage == "root" else shares[1:])
        labels = sample.labels * (example.known(grid) if stage == "root" else 1) * inside
        mirrors = [axis for axis in (1, 2, 3) if augmented and plan.mirrored and rng.random() < 0.5]
        yield sample._replace(image=sample.image.flip(mirrors), labels=labels.flip(mirrors))


def published_points(stage: str, plan: Plan, rng: Rng, examples: Sequence[HeartExample]) -> Iterator[Sample]:
    """Each case has ten draws of exact, random points on its surface."""
    label = next(chamber.label for chamber in CHAMBERS if chamber.key == stage)
    while True:
        index, draw = rng.integers([len(examples), _DRAWS_OF_A_CASE])
        labels = examples[index].labels
        assert labels
        points = clicks(np.random.default_rng([index, draw]), surface_lps(labels, label), plan.points)
        grid = views.shape_grid(plan, points, examples[index].scan)
        yield Sample.of(views.shape_input(plan, grid, points), examples[index].shares(grid, label)[-1:])
