"""Training the networks of one weights folder."""

import hashlib
import itertools
import subprocess
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from cardioseg import __version__
from cardioseg.anatomy import LANDMARKS
from cardioseg.errors import InputError
from cardioseg.io.files import file_checksum
from cardioseg.networks.device import choose_device
from cardioseg.networks.network import Network
from cardioseg.networks.presets import PRESETS, VALVE_STAGES, Plan, weights_file
from cardioseg.networks.weights import build, load_network
from cardioseg.training import loop
from cardioseg.training.cases import Case
from cardioseg.training.convention import landmark_offsets
from cardioseg.training.curves import write_curves
from cardioseg.training.folder import checkpoint_of, fill, set_aside
from cardioseg.training.published_samples import foreground_greys
from cardioseg.training.recipes import RECIPES, Recipe
from cardioseg.training.settings import Settings, job_of
from cardioseg.training.sources import Simulator, Sources
from cardioseg.training.types import train_types

_NOTED_OFFSET_MM = 0.75


@dataclass(frozen=True, eq=False)
class Trainer:
    """For one job, one split of its cases and, for the paper's chambers, one number of points."""

    settings: Settings
    folder: Path
    simulator: Simulator
    report: Callable[[str], None]
    training: Sequence[Case] = ()
    validation: Sequence[Case] = ()
    points: int = 0

    @cached_property
    def _device(self) -> torch.device:
        device, description = choose_device(self.settings.device)
        self.report(f"Training on: {description}")
        return device

    @property
    def _examples(self) -> list[Any]:
        return [case.example for case in self.training]

    @cached_property
    def _in_convention(self) -> Simulator:
        offsets = landmark_offsets(self._examples, self._device)
        for name, distance in zip(LANDMARKS, np.linalg.norm(offsets, axis=1), strict=True):
            if distance > _NOTED_OFFSET_MM:
                self.report(f"Your {name} lies {distance:.1f} mm from ours; the simulated cases follow yours")
        return replace(self.simulator, offsets=offsets)

    def train(self, stage: str) -> Path:
        """Returns the network's file. The folder is then whole: what is not trained is copied from the start."""
        settings, name = self.settings, "fine" if stage == "types" else stage
        output, start = weights_file(self.folder, name), self._start_file(name)
        earlier = load_network(start) if start else None
        fill(self.folder, settings.start)
        if kept := set_aside(output, start):
            self.report(f"The weights that were there are kept as {kept.name}")
        torch.manual_seed(settings.seed)
        if stage == "types":
            return self._fit_types(start if start and not checkpoint_of(output).exists() else output, output)
        network = build(plan := self._plan(stage, earlier, is_own=bool(start and start.name == output.name)))
        if earlier:
            _take_over(network, earlier)
        share, moved = settings.simulated_share, self.training and job_of(stage) == "valve" and settings.simulated_share
        sources = Sources(stage, plan, settings.seed, self._in_convention if moved else self.simulator, self.folder)
        provenance = {"preset": settings.preset, "seed": str(settings.seed), "commit": _commit()}
        provenance |= {"started_from": start.name} if start else {}
        provenance |= {"labelled_cases": str(len(self.training))} if self.training else {}
        origin = start and (start.resolve() == output.resolve() or file_checksum(start))
        identity = [plan, share, settings.seed, origin, *((case.digest, case.drawn) for case in self.training)]
        run = loop.Run(
            stage,
            self._recipe(stage),
            output,
            partial(sources.training, examples=self._examples, share=share),
            sources.validation([case.example for case in self.validation]),
            hashlib.sha256(repr(identity).encode()).hexdigest(),
            provenance,
        )
        for history in loop.train(network.to(self._device), run, self.report):
            write_curves(history, output)
        return output

    def _fit_types(self, source: Path, output: Path) -> Path:
        network = load_network(source).to(self._device)
        samples = Sources("types", network.plan, self.settings.seed, self.simulator).training(0)
        train_types(network, itertools.islice(samples, self._recipe("types").steps), source, output, self.report)
        return output

    def _start_file(self, stage: str) -> Path | None:
        start = self.settings.start
        return weights_file(start, stage) if start and start.is_dir() else start

    def _plan(self, stage: str, earlier: Network | None, *, is_own: bool) -> Plan:
        """A network that is fine-tuned keeps its own plan, which may be an earlier version's."""
        plan = replace(PRESETS[self.settings.preset][stage], points=self.points)
        if earlier and earlier.plan.design != plan.design:
            raise InputError(f"{self._start_file(stage)} is not of the {self.settings.preset} preset's design")
        if earlier and is_own and self.training:
            return replace(earlier.plan, points=self.points)
        if plan.design == "nnunet" and stage in VALVE_STAGES:
            return replace(plan, greys=(earlier and earlier.plan.greys) or foreground_greys(stage, self._examples))
        return plan

    def _recipe(self, stage: str) -> Recipe:
        settings = self.settings
        tuning = settings.preset == "compact" and settings.data and settings.start
        given: dict[str, Any] = {name: getattr(settings, name) for name in ("steps", "batch", "rate")}
        return replace(RECIPES["tuning" if tuning else settings.preset][stage], **{k: v for k, v in given.items() if v})


def _take_over(network: Network, source: Network) -> None:
    """Copy the layers that both have. Of inputs and labels, the first ones are taken to mean the same."""
    own = network.state_dict()
    for name, value in source.state_dict().items():
        if name in own:
            shared = tuple(slice(min(sides)) for sides in zip(value.shape, own[name].shape, strict=True))
            own[name].zero_()[shared] = value[shared]


def _commit() -> str:
    """The commit of a checkout, or the version of an installed package."""
    checkout = Path(__file__).parents[2]
    if (checkout / ".git").exists():
        with suppress(OSError, subprocess.CalledProcessError):
            return subprocess.check_output(["git", "describe", "--always", "--dirty"], cwd=checkout, text=True).strip()
    return __version__
