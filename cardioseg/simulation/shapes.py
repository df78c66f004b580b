"""Single chambers of many shapes: contracted or dilated, smooth or trabeculated, with or without stumps of veins."""

from dataclasses import dataclass

import numpy as np
import torch
from scipy.linalg import expm
from torch import Tensor

from cardioseg.geometry.frame import Array
from cardioseg.simulation.fields import Rng, Waves, random_rotation
from cardioseg.simulation.heart import Cavities
from cardioseg.tensors import transform


@dataclass(frozen=True, eq=False)
class ChamberShape:
    """A signed distance around the LPS origin. It blends the chamber of one heart with that of another.

    `stumps_mm` is how far the blood pool, with its vessels and dents, is kept beyond the chamber; 0 leaves it out.
    """

    index: int
    hearts: tuple[Cavities, Cavities]
    blend: float
    matrix: Array
    bends: Waves
    bend_mm: float
    growth_mm: float
    stumps_mm: float
    bumps: Waves
    bump_mm: float

    @classmethod
    def random(cls, rng: Rng, index: int, hearts: tuple[Cavities, Cavities]) -> "ChamberShape":
        strength = rng.uniform(0.1, 0.4) if rng.random() < 0.45 else rng.uniform(0.4, 1)  # healthy, or not
        strain = rng.normal(size=(3, 3)) * 0.17 * strength
        pose = random_rotation(rng, 80 if rng.random() < 0.04 else rng.uniform(10, 32) * strength)
        size = np.exp(rng.normal(0.01, 0.07 + 0.1 * strength))
        return cls(
            index=index,
            hearts=hearts,
            blend=rng.uniform(-0.3, 0.5) if rng.random() < 0.5 else 0.0,
            matrix=expm((strain + strain.T) / 2) @ pose / size,
            bends=Waves.random(rng, 3, rng.uniform(70, 150)),
            bend_mm=rng.uniform(0.5, 4) * strength,
            growth_mm=rng.uniform(-6, 5) if rng.random() < 0.45 * strength else 0.0,
            stumps_mm=rng.uniform(2, 20) if rng.random() < 0.25 * strength else 0.0,
            bumps=Waves.random(rng, 1, rng.uniform(14, 35), count=12),
            bump_mm=rng.uniform(0.3, 1.6) if rng.random() < 0.35 * strength else 0.0,
        )

    def __call__(self, points: Tensor) -> Tensor:
        moved = transform(points, self.matrix).add_(self.bends(points), alpha=self.bend_mm)
        first, second = (transform(moved, np.eye(3), heart.centres[self.index]) for heart in self.hearts)
        distance = self.hearts[0].cavities.channel(self.index)(first)[0]
        if self.stumps_mm:
            distance = torch.maximum(self.hearts[0].distances.channel(self.index)(first)[0], distance - self.stumps_mm)
        elif self.blend:
            distance = distance.lerp(self.hearts[1].cavities.channel(self.index)(second)[0], self.blend)
        if self.bump_mm:
            distance.add_(self.bumps(points)[0], alpha=self.bump_mm)
        return distance - self.growth_mm
