"""What the published networks are shown: crops along the patient's axes, at a fixed spacing and grey scale."""

import numpy as np
import torch
from torch import Tensor

from cardioseg.geometry.frame import Array, Frame
from cardioseg.geometry.volume import Grid, Volume
from cardioseg.networks.presets import Plan
from cardioseg.networks.sampling import view
from cardioseg.tensors import to_tensor

_PADDING_HU = -3024.0
_ROOT_CROP_SCALE = 1.5
_VALVE_RADIUS_MM = 30.0


def _middle(points_lps: Array) -> Array:
    return (points_lps.min(axis=0) + points_lps.max(axis=0)) / 2


def coarse_crop(plan: Plan, scan: Grid, valve_lps: Array) -> Grid:
    """Around the middle of the scan, or around the valve where a long scan has it beyond that."""
    middle = _middle(scan.corners())
    fits = np.abs(valve_lps - middle).max() + _VALVE_RADIUS_MM < min(plan.shape) * plan.spacing_mm / 2
    return Grid.centred(Frame(middle if fits else valve_lps, np.eye(3)), plan.shape, plan.spacing_mm)


def root_crop(plan: Plan, landmarks_lps: Array, growth: float = 1.0) -> Grid:
    """One and a half times the landmarks' bounding box."""
    middle = _middle(landmarks_lps)
    return cusps_crop(plan, middle + _ROOT_CROP_SCALE * growth * (landmarks_lps - middle))


def fine_crop(plan: Plan, root_lps: Array) -> Grid:
    """Around the middle of the root's bounding box."""
    return Grid.centred(Frame(_middle(root_lps), np.eye(3)), plan.shape, plan.spacing_mm)


def cusps_crop(plan: Plan, root_lps: Array) -> Grid:
    """The root's bounding box."""
    return Grid.around(root_lps, np.eye(3), plan.spacing_mm, margin_mm=0)


def greys(plan: Plan, ct: Volume, grid: Grid, device: torch.device, scan: Grid | None = None) -> Tensor:
    """`scan` is the whole scan's grid, if `ct` is only a part of it."""
    least, most, middle, span = plan.greys
    beyond = to_tensor((scan or ct.grid).depth_of(grid) < 0).to(device)
    return (view(ct, grid, device).masked_fill_(beyond, _PADDING_HU).clamp_(least, most) - middle) / span
