"""What the chamber networks are shown. Training and inference both take their grids and inputs from here."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from cardioseg.geometry.frame import Array, Frame
from cardioseg.geometry.volume import Grid
from cardioseg.networks.network import Network
from cardioseg.networks.presets import Plan
from cardioseg.networks.sampling import absolute_greys, resample
from cardioseg.tensors import to_tensor

_SMALLEST_SHAPE_VIEW_MM = 70.0
_HEART_MARGIN_MM = 10.0
_HEART_ZOOMS = (0.75, 1.7)
_SPOT_SIGMA = 1.2  # in voxels
_SURE_LOGIT = 6.0
_PUBLISHED_THINNING, _PUBLISHED_ROOM_MM = 3, 15.0


def _cube(plan: Plan, points_lps: Array, side_mm: float) -> Grid:
    centre = (points_lps.min(axis=0) + points_lps.max(axis=0)) / 2
    return Grid.centred(Frame(centre, np.eye(3)), plan.shape, side_mm / plan.shape[0])


def _fixed_grid(plan: Plan, points_lps: Array, scan: Grid) -> Grid:
    """The published grid: every third voxel around the middle of the scan, or coarser if that would hold no heart."""
    least = plan.spacing_mm * plan.shape[0] / np.array(plan.shape)
    spacing = np.maximum(_PUBLISHED_THINNING * np.abs(scan.steps).max(axis=1), least)
    middle, reach = scan.corners().mean(axis=0), spacing * plan.shape / 2 - _PUBLISHED_ROOM_MM
    fits = (np.abs(points_lps - middle) < reach).all()
    return Grid.centred(Frame(middle if fits else points_lps.mean(axis=0), np.eye(3)), plan.shape, spacing)


def shape_grid(plan: Plan, points_lps: Array, scan: Grid | None = None) -> Grid:
    """A cube around a chamber's points. The fewer they are, the further the chamber may reach beyond them."""
    if plan.is_published and scan:
        return _fixed_grid(plan, points_lps, scan)
    side = (np.ptp(points_lps, axis=0).max() + 10) * (1.08 + 4 / len(points_lps))
    return _cube(plan, points_lps, max(side, _SMALLEST_SHAPE_VIEW_MM))


def shape_input(plan: Plan, grid: Grid, points_lps: Array) -> Tensor:
    """The distance in millimetres from each voxel to the nearest point, as three channels or the published one.

    The first shows it from afar and the second close up. The third is its slope away from the middle of the points.
    """
    middle = points_lps.mean(axis=0)
    voxels = to_tensor(grid.points()).view(3, -1).T - torch.tensor(middle.tolist())
    points = to_tensor((points_lps - middle).astype(np.float32))
    squares = points.square().sum(1)
    nearest = torch.cat([squares.addmm(part, points.T, alpha=-2).min(1).indices for part in voxels.split(8192)])
    away = voxels - points[nearest]
    distance_mm = away.norm(dim=1)
    if plan.is_published:
        return (distance_mm / 50).view(1, *grid.shape)
    slope = (away * voxels).sum(1) / (voxels.norm(dim=1) + 1) / (distance_mm + 4)
    return torch.stack([distance_mm / 15 - 1, 2 * torch.exp(distance_mm / -5), 1.5 * slope]).view(3, *grid.shape)


@dataclass(frozen=True, eq=False)
class Shape:
    """A chamber as its points alone suggest it: logits, so positive where its probability exceeds 0.5."""

    logits: Tensor
    grid: Grid

    @classmethod
    def through(cls, points_lps: Array, network: Network, scan: Grid) -> "Shape":
        grid = shape_grid(network.plan, points_lps, scan)
        outside, inside = network.answer(shape_input(network.plan, grid, points_lps)[None].to(network.device)).labels[0]
        return cls(inside - outside, grid)


def heart_grid(plan: Plan, chambers_lps: Array) -> Grid:
    """A cube around points that span the four chambers. It grows with the heart, so a large one is not cut."""
    usual = plan.spacing_mm * plan.shape[0]
    zoom = np.clip((np.ptp(chambers_lps, axis=0).max() + 2 * _HEART_MARGIN_MM) / usual, *_HEART_ZOOMS)
    return _cube(plan, chambers_lps, usual * zoom)


def joint_input(hu: Tensor, grid: Grid, points_lps: Sequence[Array], shapes: Sequence[Shape | None]) -> Tensor:
    """The image, then each chamber's points as spots, then each one's shape. Missing evidence is 0."""
    spots = [_spots(grid, points).to(hu.device) for points in points_lps]
    beliefs = [torch.zeros_like(hu) if shape is None else _belief(shape, grid) for shape in shapes]
    return torch.stack([absolute_greys(hu), *spots, *beliefs])


def _spots(grid: Grid, points_lps: Array) -> Tensor:
    indices = to_tensor(grid.to_index(points_lps).T.astype(np.float32))
    a, b, c = (
        ((torch.arange(side)[:, None] - along).square_() / (-2 * _SPOT_SIGMA**2)).clamp_(min=-20).exp_()
        for side, along in zip(grid.shape, indices, strict=True)
    )
    return ((a[:, None] * b) @ c.T).mul_(3).clamp_(max=4)


def _belief(shape: Shape, grid: Grid) -> Tensor:
    """From 1.5 inside to -0.5 outside, so that a shape's surroundings differ from no shape at all."""
    inside = (shape.logits / (2 * _SURE_LOGIT) + 0.5).clamp_(0, 1)
    return resample(inside[None], shape.grid, grid)[0].mul_(2).sub_(0.5)
