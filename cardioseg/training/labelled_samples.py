"""Samples of labelled scans, for the compact networks."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import torch
from scipy.linalg import expm
from torch import Tensor

from cardioseg.anatomy import CHAMBERS, VALVE_STRUCTURES
from cardioseg.geometry.volume import Grid, Volume
from cardioseg.networks.network import Network
from cardioseg.networks.presets import Plan
from cardioseg.networks.sampling import view
from cardioseg.simulation.fields import Rng, random_rotation
from cardioseg.tensors import to_tensor
from cardioseg.training import joint_samples, valve_samples
from cardioseg.training.examples import HeartExample, ValveExample
from cardioseg.training.samples import Sample, pick

_CPU = torch.device("cpu")


def labelled_valves(stage: str, plan: Plan, rng: Rng, examples: Sequence[ValveExample]) -> Iterator[Sample]:
    while True:
        example = pick(rng, examples)
        grid = _distorted(rng, valve_samples.placed(stage, plan, rng, example.landmarks), 0)
        hu = _noisy(rng, example.near if plan.spacing_mm < 1 else example.far, grid)
        shares, labelled, known = torch.zeros(plan.classes - 1, *grid.shape), [True] * plan.classes, example.known(grid)
        if stage == "locator":
            shares[-1], known = valve_samples.ball(to_tensor(grid.points()), example.landmarks), torch.ones(grid.shape)
        elif stage in ("coarse", "root"):
            shares[-1] = example.shares(grid, len(VALVE_STRUCTURES)).sum(0)
        else:
            shares, known = example.shares(grid, len(VALVE_STRUCTURES)), known * example.has_cusps
        if stage in valve_samples.SEARCHING:  # these also learn the chambers, which a valve's case does not label
            labelled[1:-1] = [False] * (plan.classes - 2)
        image = valve_samples.greys(stage, rng, hu, example.lumen_hu)
        landmarks = valve_samples.heat_indices(plan, grid, example.landmarks)
        sample = Sample.of(image[None], shares, landmarks, example.valve_type)
        yield sample._replace(labels=sample.labels * known, labelled=torch.tensor(labelled))


def labelled_hearts(
    plan: Plan, rng: Rng, examples: Sequence[HeartExample], shape_networks: Sequence[Network]
) -> Iterator[Sample]:
    while True:
        example = pick(rng, examples)
        assert example.labels
        grid = joint_samples.placed(plan, rng, example.labels.thinned(6).filled_lps())
        read_on = _distorted(rng, grid, 8)
        hu, shares = _noisy(rng, example.far, read_on) + rng.normal() * 8, example.shares(read_on, len(CHAMBERS))
        yield joint_samples.with_clicks(rng, hu, shares, grid, shape_networks)


def _distorted(rng: Rng, grid: Grid, turn_degrees: float) -> Grid:
    """Stretched, sheared and turned about its middle."""
    strain, middle = rng.normal(size=(3, 3)) * 0.035, grid.corners().mean(axis=0)
    matrix = expm((strain + strain.T) / 2) @ random_rotation(rng, turn_degrees)
    return replace(grid, origin=middle + matrix @ (grid.origin - middle), steps=matrix @ grid.steps)


def _noisy(rng: Rng, ct: Volume, grid: Grid) -> Tensor:
    noise = to_tensor(rng.standard_normal(grid.shape, dtype=np.float32))
    return view(ct, grid, _CPU).add_(noise, alpha=max(rng.uniform(-20, 20), 0))
