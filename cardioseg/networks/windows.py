"""Segmenting a crop of any size with a network that takes one size."""

import itertools

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from cardioseg.networks.network import Network

_MIRRORS = [axes for count in range(4) for axes in itertools.combinations((-3, -2, -1), count)]


def segment_in_windows(network: Network, image: Tensor) -> Tensor:
    """Probabilities `(classes, *image.shape)`, from windows at most half a window apart that count most in the middle.

    A crop that is smaller than a window is padded with the mean grey.
    """
    window = np.array(network.plan.shape)
    lack = np.maximum(window - image.shape, 0)
    padded = F.pad(
        image, [int(side) for both in zip(lack[::-1] // 2, -(-lack[::-1] // 2), strict=True) for side in both]
    )
    a, b, c = (torch.exp(-32 * torch.linspace(-0.5, 0.5, side, device=image.device) ** 2) for side in window)
    weight = a[:, None, None] * b[:, None] * c
    total = image.new_zeros(network.plan.classes, *padded.shape)
    starts = (
        np.linspace(0, room, int(np.ceil(2 * room / side)) + 1).round().astype(int)
        for room, side in zip(padded.shape - window, window, strict=True)
    )
    for start in itertools.product(*starts):
        box = tuple(map(slice, start, start + window))
        for axes in _MIRRORS if network.plan.mirrored else [()]:
            found = network.answer(padded[box].flip(axes)[None, None]).labels[0].softmax(0)
            total[(slice(None), *box)] += weight * found.flip(axes)
    return (total / total.sum(0))[(slice(None), *map(slice, lack // 2, lack // 2 + image.shape))]
