"""What the networks minimise. Each loss is named parts, which are summed."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional as F

from cardioseg.networks.landmarks import voxel_indices
from cardioseg.networks.network import Network, Output
from cardioseg.networks.published import PublishedSCN
from cardioseg.training.samples import Sample

_TARGET_SIGMA = 0.7  # in voxels of the heat map
_LANDMARK_WEIGHT, _TYPE_WEIGHT = 0.3, 0.35
_ALPHA, _LAMBDA = 50, 5e-4
_SMOOTHING = 1e-5

Parts = dict[str, Tensor]


def label_loss(logits: Tensor, shares: Tensor, labelled: Tensor) -> Tensor:
    """Cross-entropy plus Dice, against each label's share of each voxel. Dice leaves out the background.

    A voxel with no shares is not known. A class that is not `labelled` `(batch, classes)` counts as background.
    """
    logs, shares = logits.flatten(2).log_softmax(1), shares.flatten(2)
    found, wanted = logs[:, 1:].exp() * shares.sum(1, keepdim=True).clamp(max=1) * labelled[:, 1:, None], shares[:, 1:]
    if not labelled.all():
        merged = torch.cat([logs[:, :1], logs[:, 1:].masked_fill(labelled[:, 1:, None], -1e4)], dim=1)
        logs = torch.cat([merged.logsumexp(1, keepdim=True), logs[:, 1:]], dim=1)
    dice = (2 * (found * wanted).sum((0, 2)) + 1) / ((found * found + wanted * wanted).sum((0, 2)) + 1)
    return 1 - dice.mean() - 2 * (logs * shares).sum() / logs[:, 0].numel()


def landmark_loss(heat: Tensor, landmarks: Tensor) -> tuple[Tensor, Tensor]:
    """The divergence of each heat map from a Gaussian at its landmark, and the distance of its mean, in voxels."""
    given = landmarks.isfinite().all(-1)
    indices, logs, landmarks = voxel_indices(heat), heat.flatten(2)[given].log_softmax(-1), landmarks[given]
    target = (torch.cdist(landmarks, indices).square() / (-2 * _TARGET_SIGMA**2)).clamp(min=-40).log_softmax(-1)
    divergence = (target.exp() * (target - logs)).sum(-1).mean()
    return divergence, (logs.exp() @ indices - landmarks).norm(dim=-1).mean()


def _compact(_network: Network, output: Output, batch: Sample) -> Parts:
    parts = {"labels": label_loss(output.labels, batch.labels, batch.labelled)}
    if output.heat is not None:
        divergence, distance = landmark_loss(output.heat, batch.landmarks)
        parts |= {"heat maps": _LANDMARK_WEIGHT * divergence, "distance": _LANDMARK_WEIGHT * distance}
    if output.types is not None:
        each = F.cross_entropy(output.types, batch.valve_type, label_smoothing=0.01, reduction="none")
        parts["type"] = _TYPE_WEIGHT * each.mean()
    return parts


def _shape(network: Network, output: Output, batch: Sample) -> Parts:
    """Where few points leave a shape in doubt, each sample's plain Dice keeps that from shrinking."""
    found, wanted = output.labels.softmax(1)[:, 1:].flatten(1), batch.labels[:, 1:].flatten(1)
    overlap = 2 * torch.minimum(found, wanted).sum(1) / (found + wanted).sum(1)
    return _compact(network, output, batch) | {"overlap": 1 - overlap.mean()}


def _heat_maps(network: Network, output: Output, batch: Sample) -> Parts:
    """Equation 1 of the valve paper."""
    assert isinstance(network, PublishedSCN) and output.heat is not None
    errors = output.heat - network.targets(batch.landmarks.nan_to_num(), output.heat.shape[2:])
    given = batch.landmarks.isfinite().all(-1)
    kernels = torch.stack([value.square().sum() for value in network.parameters() if value.dim() > 1])
    return {
        "heat maps": errors.square().sum((2, 3, 4))[given].sum() / len(errors),
        "sigmas": _ALPHA * (network.sigmas.square() * given).sum() / len(errors),
        "kernels": _LAMBDA * kernels.sum(),
    }


def _soft_dice(logits: Tensor, shares: Tensor) -> Tensor:
    found, wanted = (logits.softmax(1) * shares.sum(1, keepdim=True))[:, 1:].flatten(2), shares[:, 1:].flatten(2)
    return 1 - ((2 * (found * wanted).sum(2) + _SMOOTHING) / ((found + wanted).sum(2) + _SMOOTHING)).mean()


def _dice(_network: Network, output: Output, batch: Sample) -> Parts:
    return {"Dice": _soft_dice(output.labels, batch.labels)}


def _deep(_network: Network, output: Output, batch: Sample) -> Parts:
    """Cross-entropy plus Dice at every level but the coarsest, each counting half as much as the one above."""
    levels = (output.labels, *output.coarser[:-1])
    entropy = dice = batch.image.new_zeros(())
    for depth, logits in enumerate(levels):
        weight, shares = 0.5**depth / (2 - 0.5 ** (len(levels) - 1)), F.interpolate(batch.labels, logits.shape[2:])
        entropy = entropy - weight * (logits.log_softmax(1) * shares).sum() / shares.sum().clamp(min=1)
        dice = dice + weight * _soft_dice(logits, shares)
    return {"cross-entropy": entropy, "Dice": dice}


LOSSES: dict[str, Callable[[Network, Output, Sample], Parts]] = {
    "compact": _compact,
    "shape": _shape,
    "heat maps": _heat_maps,
    "deep": _deep,
    "dice": _dice,
}
