"""What each network is shown. Training and inference both take their grids and grey scales from here."""

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor

from cardioseg.anatomy import SOFT_TISSUE_HU
from cardioseg.geometry.frame import Array, Frame
from cardioseg.geometry.volume import Grid
from cardioseg.networks.presets import Plan

_USUAL_SIZE_MM = 15.5
_ROOT_MIDDLE_MM = 9.0  # above the middle of the valve


def hinge_frame(landmarks_lps: Array) -> Frame:
    """The frame in the middle of the valve, z up the aorta and x towards the right nadir.

    It is fitted to nadirs and commissures together, so that one stray landmark turns it little.
    """
    hinges = landmarks_lps[:6]
    angles = np.radians([0, 120, 240, 60, -60, 180])
    template = np.column_stack([np.cos(angles), np.sin(angles), np.repeat([-0.6, 0.6], 3)])
    centre = hinges.mean(axis=0)
    x, _, z = Rotation.align_vectors(hinges - centre, template)[0].as_matrix().T
    return Frame.along(centre, z=z, x=x)


def zoom(landmarks_lps: Array) -> float:
    """The valve's size as a multiple of the usual one."""
    hinges = landmarks_lps[:6]
    return float(np.clip(np.linalg.norm(hinges - hinges.mean(axis=0), axis=1).mean() / _USUAL_SIZE_MM, 0.65, 1.8))


def valve_grid(plan: Plan, frame: Frame, scale: float) -> Grid:
    """The view of the fine and cusp networks. It grows with the valve, so a large one is never cut."""
    return Grid.centred(frame, plan.shape, plan.spacing_mm * scale)


def root_grid(plan: Plan, frame: Frame, scale: float) -> Grid:
    """The view of the root network, from the outflow tract to the ascending aorta. `frame` is the `hinge_frame`."""
    return valve_grid(plan, Frame(frame.origin + _ROOT_MIDDLE_MM * frame.normal, frame.axes), scale)


def relative_greys(hu: Tensor, lumen_hu: float) -> Tensor:
    """For the root: the lumen is 0 and soft tissue about -2, whatever the contrast."""
    return torch.asinh(((hu - lumen_hu) / (lumen_hu - SOFT_TISSUE_HU)).clamp(-2, 2) * 3)
