"""The networks at the sizes and in the form that the papers give them."""

import math
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from cardioseg.networks.network import Network, Output, peaks
from cardioseg.networks.presets import Plan

_SPATIAL_POOLING = 8
_FIRST_SIGMA = 4.0
_HEAT_SCALE = 1000
_FAINT_SHARE = 0.2


class PublishedSCN(Network):
    """The 3D SpatialConfiguration-Net of Payer et al. (Medical Image Analysis 2019). `sigmas` are in voxels."""

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        width, count = plan.widths[0], plan.landmarks

        def conv(inputs: int, outputs: int, size: int) -> nn.Conv3d:
            return nn.Conv3d(inputs, outputs, size, padding=size // 2, padding_mode="reflect")

        def active(inputs: int, size: int) -> nn.Sequential:
            return nn.Sequential(conv(inputs, width, size), nn.LeakyReLU(0.1, inplace=True))

        self.stem = nn.Sequential(nn.Conv3d(plan.inputs, width, 3, padding=1), nn.LeakyReLU(0.1, inplace=True))
        self.levels = nn.ModuleList(
            nn.Sequential(active(width, 3), nn.Dropout(0.5), active(width, 3)) for _ in plan.widths
        )
        self.sides = nn.ModuleList(active(width, 3) for _ in plan.widths)
        self.local_head = nn.Conv3d(width, count, 3, padding=1)
        self.spatial = nn.Sequential(active(count, 7), active(width, 7), active(width, 7))
        self.spatial_head = conv(width, count, 7)
        self.sigmas = nn.Parameter(torch.full((count,), _FIRST_SIGMA))
        _start_as_he(self, 0.1)
        for head in (self.local_head, self.spatial_head):
            nn.init.trunc_normal_(head.weight, std=0.001, a=-0.002, b=0.002)

    def forward(self, image: Tensor) -> Output:
        features, sides = self.stem(image), []
        for depth, (level, side) in enumerate(zip(self.levels, self.sides, strict=True)):
            features = level(_pooled(features, 2) if depth else features)
            sides.append(side(features))
        features = sides.pop()
        while sides:
            features = sides.pop() + F.interpolate(features, scale_factor=2, mode="trilinear")
        local = self.local_head(features).float()
        with torch.autocast(image.device.type, enabled=False):  # see the compact network
            spatial = _cubic(self.spatial_head(self.spatial(_pooled(local, _SPATIAL_POOLING))).tanh())
        return Output(image[:, :0], local * spatial)

    def targets(self, landmarks: Tensor, shape: tuple[int, ...]) -> Tensor:
        """Gaussians at indices `(batch, landmarks, 3)`, each of the same volume whatever its sigma."""
        sigmas = self.sigmas[:, None]
        a, b, c = (
            torch.exp(((torch.arange(side, device=at.device) - at[..., None]) / sigmas).square().clamp(max=50) / -2)
            for side, at in zip(shape, landmarks.unbind(-1), strict=True)
        )
        return torch.einsum("nla,nlb,nlc->nlabc", a * _HEAT_SCALE / (math.sqrt(2 * math.pi) * sigmas) ** 3, b, c)

    def read_heat(self, heat: Tensor) -> tuple[Tensor, Tensor]:
        weights = (heat - _FAINT_SHARE * heat.amax((1, 2, 3), keepdim=True)).clamp(min=1e-20)
        return peaks(weights / weights.sum((1, 2, 3), keepdim=True), 2.5 * float(self.sigmas.detach().abs().max()) + 1)


class PublishedUNet(Network):
    """The full-resolution 3D U-Net of nnU-Net (Isensee et al., Nature Methods 2021), with a head at every level."""

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)

        def block(inputs: int, width: int, stride: int = 1) -> nn.Sequential:
            normalised = nn.Conv3d(inputs, width, 3, stride, 1), nn.InstanceNorm3d(width, affine=True)
            return nn.Sequential(*normalised, nn.LeakyReLU(0.01, inplace=True))

        self.encoder = nn.ModuleList(
            nn.Sequential(block(inputs, width, 2 if depth else 1), block(width, width))
            for depth, (inputs, width) in enumerate(pairwise((plan.inputs, *plan.widths)))
        )
        upwards = list(pairwise(plan.widths[::-1]))
        self.up = nn.ModuleList(nn.ConvTranspose3d(below, width, 2, 2, bias=False) for below, width in upwards)
        self.decoder = nn.ModuleList(nn.Sequential(block(2 * w, w), block(w, w)) for _, w in upwards)
        self.heads = nn.ModuleList(nn.Conv3d(width, plan.classes, 1, bias=False) for _, width in upwards)
        _start_as_he(self, 0.01)

    def forward(self, image: Tensor) -> Output:
        skips = [image]
        for level in self.encoder:
            skips.append(level(skips[-1]))
        features, logits = skips.pop(), []
        for up, level, head in zip(self.up, self.decoder, self.heads, strict=True):
            features = level(torch.cat([up(features), skips.pop()], dim=1))
            logits.append(head(features))
        return Output(logits.pop(), coarser=tuple(logits[::-1]))


def _start_as_he(network: nn.Module, slope: float) -> None:
    for layer in network.modules():
        if isinstance(layer, nn.Conv3d | nn.ConvTranspose3d):
            nn.init.kaiming_normal_(layer.weight, a=slope)
            if layer.bias is not None:
                nn.init.zeros_(layer.bias)


def _pooled(features: Tensor, factor: int) -> Tensor:
    return F.avg_pool3d(features.float(), factor)  # processors have no bfloat16 kernel for it


def _cubic(maps: Tensor) -> Tensor:
    """Torch's cubic upsampling is for pictures only, but it is linear, so its matrix serves each axis in turn."""
    for _ in range(3):
        side = maps.shape[2]
        matrix = F.interpolate(torch.eye(side)[None, None], (side, side * _SPATIAL_POOLING), mode="bicubic")[0, 0]
        maps = maps.movedim(2, -1) @ matrix.to(maps.device)
    return maps
