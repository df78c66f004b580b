"""The published networks' augmentation: Payer's for heat maps, and nnU-Net's for labels."""

import numpy as np
import torch
from scipy import ndimage
from scipy.interpolate import BSpline
from scipy.spatial.transform import Rotation
from torch import Tensor
from torch.nn import functional as F

from cardioseg.geometry.frame import Array
from cardioseg.geometry.volume import Grid
from cardioseg.simulation.fields import Rng
from cardioseg.tensors import to_array, to_tensor

_KNOTS_APART, _KNOT_SHIFT = 15, 5  # in voxels


def moved(rng: Rng, grid: Grid, *, degrees: float, scale: float, shift: float = 0.0) -> Grid:
    """Turned by up to `degrees` about each axis, scaled, and shifted by up to `shift` of its side."""
    turn = Rotation.from_euler("xyz", rng.uniform(-degrees, degrees, 3), degrees=True).as_matrix()
    half, steps = (np.array(grid.shape) - 1) / 2, scale * turn @ grid.steps
    return Grid(grid.shape, grid.to_lps(half * (1 + 2 * rng.uniform(-shift, shift, 3))) - steps @ half, steps)


def bent(rng: Rng, image: Tensor, indices: Array) -> tuple[Tensor, Array]:
    """The image under a random cubic B-spline, and the indices `(n, 3)` to which points have moved."""
    bases = [
        BSpline.design_matrix(np.arange(side), _KNOTS_APART * np.arange(-3.0, side // _KNOTS_APART + 5), 3).toarray()
        for side in image.shape
    ]
    shifts = rng.uniform(-_KNOT_SHIFT, _KNOT_SHIFT, (3, *(basis.shape[1] for basis in bases)))
    field = np.einsum("dijk,ai,bj,ck->dabc", shifts, *bases, optimize=True).astype(np.float32)
    where = to_tensor(field + np.indices(image.shape, np.float32)).movedim(0, -1) * 2 / (torch.tensor(image.shape) - 1)
    warped = F.grid_sample(image[None, None], where.flip(-1)[None] - 1, padding_mode="border", align_corners=True)
    found = indices
    for _ in range(12):
        at = np.nan_to_num(found).T
        found = indices - np.transpose([ndimage.map_coordinates(part, at, order=1, mode="nearest") for part in field])
    return warped[0, 0], found


def regreyed(rng: Rng, image: Tensor) -> Tensor:
    """Noise, blur, brightness, contrast, low resolution and gamma, each with nnU-Net's chance."""
    if rng.random() < 0.1:
        image = image + to_tensor(rng.standard_normal(image.shape, dtype=np.float32)) * rng.uniform(0, 0.1)
    if rng.random() < 0.2:
        image = to_tensor(ndimage.gaussian_filter(to_array(image), rng.uniform(0.5, 1)))
    if rng.random() < 0.15:
        image = image * rng.uniform(0.7, 1.4)
    if rng.random() < 0.15:
        image = ((image - image.mean()) * rng.uniform(0.75, 1.25) + image.mean()).clamp(image.min(), image.max())
    if rng.random() < 0.25:
        small = F.interpolate(image[None, None], scale_factor=rng.uniform(0.5, 1))
        image = F.interpolate(small, image.shape, mode="trilinear")[0, 0]
    for sign, chance in ((-1, 0.1), (1, 0.3)):
        if rng.random() < chance:
            image = sign * _gamma(sign * image, rng.uniform(0.7, 1.5))
    return image


def _gamma(image: Tensor, power: float) -> Tensor:
    """With the mean and the spread kept."""
    curved = ((image - image.min()) / (image.max() - image.min() + 1e-7)) ** power
    return (curved - curved.mean()) / (curved.std() + 1e-7) * image.std() + image.mean()
