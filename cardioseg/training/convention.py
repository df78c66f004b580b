"""How a data set's landmarks differ from the simulator's.

Simulated cases keep a network from forgetting all but a few scans, but would pull it back to their own convention.
So their landmarks are moved by as much as the data set's differ.
"""

from collections.abc import Sequence

import numpy as np
import torch

from cardioseg.geometry.frame import Array
from cardioseg.networks.loaded import Networks
from cardioseg.networks.presets import SHIPPED, weights_file
from cardioseg.networks.weights import load_network
from cardioseg.training.examples import ValveExample
from cardioseg.valve import views
from cardioseg.valve.stages import Stages

_MOST_CASES = 60
_CASE_SCATTER_MM = 0.5


@torch.inference_mode()
def landmark_offsets(examples: Sequence[ValveExample], device: torch.device) -> Array:
    """In the valve's frame, `(8, 3)`. The shipped network stands for the simulator, whose landmarks it has learned."""
    stages = Stages(Networks({"fine": load_network(weights_file(SHIPPED, "fine")).to(device)}, {}, device))
    gaps = []
    for example in examples[:: len(examples) // _MOST_CASES + 1]:
        found = stages.aligned_landmarks(example.near, example.landmarks, example.lumen_hu).points_lps
        gaps.append((example.landmarks - found) @ views.hinge_frame(found).axes)
    return systematic(np.array(gaps))


def systematic(gaps: Array) -> Array:
    """What gaps `(cases, ...)` have in common: their mean without outliers, shrunk the more it may be chance."""
    known = np.ma.masked_invalid(gaps)
    middle = np.ma.median(known, axis=0)
    scatter = np.ma.maximum(1.48 * np.ma.median(abs(known - middle), axis=0), _CASE_SCATTER_MM)
    mean = np.ma.clip(known, middle - 2 * scatter, middle + 2 * scatter).mean(axis=0)
    chance = 2 * scatter / np.sqrt(np.maximum(known.count(axis=0), 1))
    return np.ma.filled(mean * mean**4 / (mean**4 + chance**4), 0.0)
