"""What every network takes and gives."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from cardioseg.networks.device import reduced_precision
from cardioseg.networks.presets import Plan


class Output(NamedTuple):
    """Logits of the labels; heat maps; logits of the valve's type; and of the labels at ever coarser levels."""

    labels: Tensor
    heat: Tensor | None = None
    types: Tensor | None = None
    coarser: tuple[Tensor, ...] = ()


class Network(nn.Module):
    def __init__(self, plan: Plan) -> None:
        super().__init__()
        self.plan = plan

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def answer(self, image: Tensor) -> Output:
        """A pass in the device's reduced precision, if it has one that will do. The output is float32 in any case."""
        reduced = reduced_precision(image.device, learning=torch.is_grad_enabled())
        with torch.autocast(image.device.type, reduced, enabled=reduced is not None):
            labels, heat, types, coarser = self(image)
        heat, types = (None if part is None else part.float() for part in (heat, types))
        return Output(labels.float(), heat, types, tuple(part.float() for part in coarser))

    def read_heat(self, heat: Tensor) -> tuple[Tensor, Tensor]:
        """Each landmark's index in its map `(landmarks, a, b, c)`, and the share of the map that lies near it."""
        raise NotImplementedError


def peaks(weights: Tensor, radius: float) -> tuple[Tensor, Tensor]:
    """Of maps that each sum to 1, the mean index within `radius` voxels of the peak, and the weight that lies there."""
    sides = torch.tensor(weights.shape[1:], device=weights.device)
    steps = torch.arange(-int(radius), int(radius) + 1, device=weights.device)
    ball = torch.cartesian_prod(steps, steps, steps)
    strides = sides.new_tensor([sides[1] * sides[2], sides[2], 1])
    tops = weights.flatten(1).argmax(1)[:, None] // strides % sides  # torch's unravel_index would import sympy
    near = tops[:, None] + ball[ball.square().sum(1) <= radius**2]
    inside = ((near >= 0) & (near < sides)).all(-1)
    found = weights[(torch.arange(len(weights))[:, None], *(near % sides).unbind(-1))] * inside
    mass = found.sum(1)
    return (found[..., None] * near).sum(1) / mass[:, None], mass
