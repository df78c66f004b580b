"""What the samples of all networks share: their form, random patients in scanners, and the edges of scans."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from cardioseg.anatomy import VALVE_TYPES
from cardioseg.simulation.chest import Chest, ProceduralChest
from cardioseg.simulation.fields import Rng, solid
from cardioseg.simulation.root import Root
from cardioseg.tensors import transform

UNKNOWN_TYPE = -100  # what cross-entropy leaves out
_ROOT_POOL = 48
_ATYPICAL_SHARES = (0.28, 0.05, 0.14, 0.08, 0.45)  # in the order of VALVE_TYPES

T = TypeVar("T")


def pick(rng: Rng, pool: Sequence[T]) -> T:
    return pool[int(rng.integers(len(pool)))]


class Sample(NamedTuple):
    """An input `(channels, *shape)`, each label's share of each voxel, and what only the valve's networks learn.

    That is the landmarks, as indices of the heat maps, and the valve's index in `VALVE_TYPES`. `labelled` says for
    each class whether it is told from the background.
    """

    image: Tensor
    labels: Tensor
    landmarks: Tensor
    valve_type: Tensor
    labelled: Tensor

    @classmethod
    def of(cls, image: Tensor, shares: Tensor, landmarks: Tensor | None = None, valve_type: int = 0) -> "Sample":
        """`shares` leaves out the background."""
        labels = torch.cat([(1 - shares.sum(0, keepdim=True)).clamp_(min=0), shares])
        landmarks = torch.zeros(0, 3) if landmarks is None else landmarks
        return cls(image, labels, landmarks, torch.tensor(valve_type), torch.ones(len(labels), dtype=torch.bool))


@dataclass
class Roots:
    """An endless source. Roots are slow to make, so a pool is kept, and each is used about `uses` times.

    `atypical_share` of them are bicuspid or prosthetic.
    """

    rng: Rng
    uses: float
    atypical_share: float = 0.0

    def __post_init__(self) -> None:
        self._pool = [self._new() for _ in range(4)]

    def _new(self) -> Root:
        shares = [1 - self.atypical_share, *(self.atypical_share * share for share in _ATYPICAL_SHARES)]
        return Root.varied(self.rng, VALVE_TYPES[self.rng.choice(len(shares), p=shares)])

    def __next__(self) -> Root:
        if self.rng.random() < 1 / self.uses:
            self._pool = [*self._pool[-_ROOT_POOL:], self._new()]
        return pick(self.rng, self._pool)


def any_chest(rng: Rng, real: Sequence[Chest], real_share: float) -> Chest:
    return pick(rng, real) if real and rng.random() < real_share else ProceduralChest.random(rng)


class Edge(NamedTuple):
    """A side on which a scan may end, and between which distances from the valve."""

    direction: tuple[int, int, int]
    chance: float
    nearest_mm: float
    farthest_mm: float


def field_of_view(rng: Rng, points: Tensor, edges: Sequence[Edge], voxel_mm: float) -> Tensor:
    """1 inside the scan and 0 beyond its edges."""
    shown = torch.ones_like(points[0])
    for direction, chance, nearest, farthest in edges:
        if rng.random() < chance:
            depth = transform(points, np.array([direction]))[0] - rng.uniform(nearest, farthest)
            shown *= solid(depth, voxel_mm)
    return shown
