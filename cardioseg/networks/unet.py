"""A 3D U-Net shaped for processors: a strided stem, wide residual convolutions and no normalisation.

Without normalisation a voxel's result does not depend on the size of the crop around it.
"""

from itertools import pairwise

from torch import Tensor, nn
from torch.nn import functional as F

from cardioseg.networks.network import Network, Output
from cardioseg.networks.presets import Plan


class Residual(nn.Conv3d):
    """Adds a convolution to its input. It starts as the identity, so a trained network can be made deeper."""

    def __init__(self, channels: int) -> None:
        super().__init__(channels, channels, 3, padding=1)
        for parameter in self.parameters():
            nn.init.zeros_(parameter)

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(F.leaky_relu(x, 0.1)).add_(x)


class UNet(Network):
    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)

        def levels(depths: tuple[int, ...]) -> nn.ModuleList:
            sizes = zip(plan.widths, depths, strict=False)
            return nn.ModuleList(nn.Sequential(*(Residual(width) for _ in range(depth))) for width, depth in sizes)

        self.stem = nn.Conv3d(plan.inputs, plan.widths[0], 4, stride=2, padding=1)
        self.encoder, self.decoder = levels(plan.encoder), levels(plan.decoder)
        self.down = nn.ModuleList(nn.Conv3d(fine, coarse, 2, stride=2) for fine, coarse in pairwise(plan.widths))
        self.up = nn.ModuleList(nn.ConvTranspose3d(coarse, fine, 2, stride=2) for fine, coarse in pairwise(plan.widths))
        self.label_head = nn.Conv3d(plan.widths[0], 8 * plan.classes, 1)

    def features(self, image: Tensor) -> list[Tensor]:
        """At each level on the way up, from the coarsest."""
        skips = [self.encoder[0](self.stem(image))]
        for level, down in enumerate(self.down, start=1):
            skips.append(self.encoder[level](down(F.leaky_relu(skips[-1], 0.1))))
        found = [F.leaky_relu(skips.pop(), 0.1)]
        for level in reversed(range(len(skips))):
            found.append(F.leaky_relu(self.decoder[level](self.up[level](found[-1]).add_(skips[level])), 0.1))
        return found

    def labels(self, features: Tensor) -> Tensor:
        """Each feature voxel gives the logits of the 2 x 2 x 2 input voxels that it covers."""
        batch, _, a, b, c = features.shape
        blocks = self.label_head(features).view(batch, -1, 2, 2, 2, a, b, c)
        return blocks.permute(0, 1, 5, 2, 6, 3, 7, 4).reshape(batch, -1, 2 * a, 2 * b, 2 * c)

    def forward(self, image: Tensor) -> Output:
        return Output(self.labels(self.features(image)[-1]))
