"""Fitting the fine network's type head anew, on the features of many samples at once.

A sample gives one label for the type, but thousands for landmarks and cusps. So in steps of two samples the head stays
noisy long after the rest has settled.
"""

from collections.abc import Callable, Iterable
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional as F

from cardioseg.errors import InputError
from cardioseg.networks.landmarks import SpatialConfigurationNet, TypeHead
from cardioseg.networks.network import Network
from cardioseg.networks.weights import provenance_of, save_network
from cardioseg.training.samples import Sample

_BATCH, _EPOCHS, _RATE = 32, 14, 0.004

Example = tuple[list[Tensor], Tensor]


@torch.no_grad()
def example(network: SpatialConfigurationNet, sample: Sample) -> Example:
    """What the head is shown, in half the memory, and the answer."""
    return [level[0].half() for level in network.features(sample.image[None])[:-1]], sample.valve_type


def fit_head(head: TypeHead, examples: Iterable[Example]) -> None:
    levels, answers = zip(*examples, strict=True)
    steps = _EPOCHS * len(answers) // _BATCH + 1
    optimiser = torch.optim.AdamW(head.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _RATE, total_steps=steps, pct_start=0.1)
    for batch in torch.randint(len(answers), (steps, _BATCH)).tolist():
        shown = [F.dropout3d(torch.stack(own).float(), 0.05) for own in zip(*(levels[i] for i in batch), strict=True)]
        optimiser.zero_grad()
        F.cross_entropy(head(shown), torch.stack([answers[i] for i in batch]), label_smoothing=0.01).backward()
        optimiser.step()
        schedule.step()


def train_types(
    network: Network, samples: Iterable[Sample], source: Path, output: Path, report: Callable[[str], None]
) -> None:
    """`source` is the network's file."""
    if not isinstance(network, SpatialConfigurationNet) or network.type_head is None:
        raise InputError(f"{source} has no head for the valve's type")
    examples = []
    for sample in samples:
        examples.append(example(network, Sample(*(part.to(network.device) for part in sample))))
        if len(examples) % 100 == 0:
            report(f"types sample {len(examples)}")
    fit_head(network.type_head, examples)
    save_network(network, output, provenance_of(source) | {"type_samples": str(len(examples))})
