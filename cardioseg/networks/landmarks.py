"""A compact SpatialConfiguration-Net (Payer et al., Medical Image Analysis 2019), whose heat maps are logits."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cardioseg.networks.network import Output, peaks
from cardioseg.networks.presets import Plan
from cardioseg.networks.unet import UNet

_SPATIAL_POOLING = 4
_SPATIAL_WIDTH = 16
_PATTERNS = 48
_PEAK_RADIUS = 3.5


class TypeHead(nn.Module):
    """Tells the valve's type from how much, and how strongly at most, each coarser level shows of some patterns."""

    def __init__(self, plan: Plan) -> None:
        super().__init__()
        self.patterns = nn.ModuleList(nn.Conv3d(width, _PATTERNS, 1) for width in plan.widths[:0:-1])
        pooled = 2 * _PATTERNS * len(self.patterns)
        self.verdict = nn.Sequential(nn.LayerNorm(pooled), nn.Linear(pooled, plan.types))

    def forward(self, levels: list[Tensor]) -> Tensor:
        maps = [patterns(level).relu().flatten(2) for patterns, level in zip(self.patterns, levels, strict=True)]
        return self.verdict(torch.cat([part for found in maps for part in (4 * found.mean(2), found.amax(2))], dim=1))


class SpatialConfigurationNet(UNet):
    """Local appearance proposes places for each landmark; a coarse branch keeps those that fit the others.

    The two heat maps are multiplied, which for logits is a sum.
    """

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self.local_head = nn.Conv3d(plan.widths[0], plan.landmarks, 1)
        self.spatial = nn.Sequential(
            nn.Conv3d(plan.landmarks, _SPATIAL_WIDTH, 5, padding=2),
            nn.LeakyReLU(0.1),
            nn.Conv3d(_SPATIAL_WIDTH, _SPATIAL_WIDTH, 5, padding=2),
            nn.LeakyReLU(0.1),
            nn.Conv3d(_SPATIAL_WIDTH, plan.landmarks, 3, padding=1),
        )
        self.type_head = TypeHead(plan) if plan.types else None

    def forward(self, image: Tensor) -> Output:
        *coarser, features = self.features(image)
        local = self.local_head(features).contiguous()
        # In bfloat16, kernels that are wider than their input get wild gradients.
        with torch.autocast(image.device.type, enabled=False):
            pooled = F.avg_pool3d(probabilities(local.float()), _SPATIAL_POOLING, divisor_override=1)
            proposals = self.spatial(pooled.clamp(min=1e-20))  # denormal numbers are slow
        spatial = F.interpolate(proposals.contiguous(), scale_factor=_SPATIAL_POOLING, mode="trilinear")
        return Output(self.labels(features), local + spatial, self.type_head(coarser) if self.type_head else None)

    def read_heat(self, heat: Tensor) -> tuple[Tensor, Tensor]:
        return peaks(probabilities(heat), _PEAK_RADIUS)


def probabilities(heat: Tensor) -> Tensor:
    """Turn heat-map logits `(..., a, b, c)` into maps that each sum to 1."""
    return heat.flatten(-3).softmax(-1).view(heat.shape)


def voxel_indices(heat: Tensor) -> Tensor:
    """The index of every voxel of a heat map, `(a * b * c, 3)`."""
    return torch.cartesian_prod(*(torch.arange(side, dtype=heat.dtype, device=heat.device) for side in heat.shape[-3:]))
