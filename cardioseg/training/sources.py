"""Which samples each network learns from: simulated, labelled, or both."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from cardioseg.errors import InputError
from cardioseg.geometry.frame import Array
from cardioseg.networks.network import Network
from cardioseg.networks.presets import SHAPE_STAGES, SHIPPED, STAGES, VALVE_STAGES, Plan, weights_file
from cardioseg.networks.weights import load_network
from cardioseg.simulation.chest import Chest
from cardioseg.simulation.fields import Rng
from cardioseg.simulation.heart import Heart
from cardioseg.training import published_samples as published
from cardioseg.training.examples import Example, HeartExample
from cardioseg.training.joint_samples import JointSamples
from cardioseg.training.labelled_samples import labelled_hearts, labelled_valves
from cardioseg.training.samples import Sample
from cardioseg.training.shape_samples import shape_samples
from cardioseg.training.valve_samples import ValveSamples

TRAINING_STREAM = 1  # the first word of every training seed; simulated cases start with 0
_MOST_VALIDATION = 16


@dataclass(frozen=True, eq=False)
class Simulator:
    """What simulated samples are made from. `offsets` move their landmarks to a data set's convention."""

    hearts: Sequence[Heart] = ()
    chests: Sequence[Chest] = ()
    offsets: Array = field(default_factory=lambda: np.zeros((8, 3)))


@dataclass(frozen=True, eq=False)
class Sources:
    """The joint network learns from the shape networks in `folder`, or else from the shipped ones."""

    stage: str
    plan: Plan
    seed: int
    simulator: Simulator
    folder: Path = SHIPPED

    def _rng(self, *words: int) -> Rng:
        return np.random.default_rng([TRAINING_STREAM, STAGES.index(self.stage), self.seed, *words])

    def training(self, first_step: int, examples: Sequence[Example] = (), share: float = 1.0) -> Iterator[Sample]:
        """Endless, with this share of simulated samples spread evenly among those of the examples."""
        rng = self._rng(first_step)
        simulated, labelled = self._simulated(rng), self._labelled(rng, examples, augmented=True)
        for count in itertools.count():
            yield next(simulated if int((count + 1) * share) > int(count * share) else labelled)

    def validation(self, examples: Sequence[Example]) -> list[Sample]:
        """The same few samples at every call."""
        usable = [[example] for example in examples if self._suits(example)]
        chosen = usable[:: len(usable) // _MOST_VALIDATION + 1]
        return [next(self._labelled(self._rng(0, i), one, augmented=False)) for i, one in enumerate(chosen)]

    def _suits(self, example: Example) -> bool:
        wanted = {"joint": set(), "shapes": set(SHAPE_STAGES)}.get(self.stage, {self.stage})
        return not isinstance(example, HeartExample) or wanted <= example.whole

    def _shape_networks(self) -> list[Network]:
        folders = (self.folder if weights_file(self.folder, key).exists() else SHIPPED for key in SHAPE_STAGES)
        return list(map(load_network, map(weights_file, folders, SHAPE_STAGES)))

    def _simulated(self, rng: Rng) -> Iterator[Sample]:
        stage, plan, own = self.stage, self.plan, self.simulator
        if stage in (*VALVE_STAGES, "types"):
            yield from ValveSamples(stage, plan, rng, own.hearts, own.chests, own.offsets)
        elif stage == "joint":
            yield from JointSamples(plan, rng, own.hearts, own.chests, self._shape_networks())
        else:
            yield from shape_samples(stage, plan, rng, own.hearts)

    def _labelled(self, rng: Rng, examples: Sequence[Example], *, augmented: bool) -> Iterator[Sample]:
        stage, plan = self.stage, self.plan
        usable: list[Any] = list(filter(self._suits, examples))
        if not usable:
            raise InputError(f"no training case has the whole of what {stage} is to learn, uncut by the scan's edge")
        if stage == "joint":
            yield from labelled_hearts(plan, rng, usable, self._shape_networks())
        elif stage in VALVE_STAGES and not plan.is_published:
            yield from labelled_valves(stage, plan, rng, usable)
        elif stage in VALVE_STAGES:
            make = published.published_landmarks if plan.landmarks else published.published_patches
            yield from make(stage, plan, rng, usable, augmented=augmented)
        elif plan.is_published:
            yield from published.published_points(stage, plan, rng, usable)
        else:
            yield from shape_samples(stage, plan, rng, [example.cavities for example in usable])
