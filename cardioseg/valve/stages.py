"""The networks of the cascade, each applied to its own view of a scan."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from scipy import ndimage
from scipy.spatial.transform import Rotation
from torch import Tensor
from torch.nn import functional as F

from cardioseg.anatomy import ROOT_EXTENT_MM
from cardioseg.geometry.frame import Array, Frame
from cardioseg.geometry.masks import largest_piece
from cardioseg.geometry.volume import Grid, Volume
from cardioseg.networks.loaded import Networks
from cardioseg.networks.network import Output
from cardioseg.networks.presets import Plan
from cardioseg.networks.sampling import absolute_greys, resample, view
from cardioseg.networks.windows import segment_in_windows
from cardioseg.tensors import to_array
from cardioseg.valve import crops, views

_CANDIDATES = 3
_LEAST_LOCATOR_SCORE = 0.05
_CUSPS_SAY, _AGREEING_MM = 0.6, 1.2
# Turns, in degrees, of the views over which a network's answers are averaged.
_TURNS = Rotation.from_rotvec([(0, 0, 0), (5, 3, 7), (-5, 3, -7), (0, -6, 0)], degrees=True).as_matrix()


@dataclass(frozen=True, eq=False)
class Detection:
    """What a landmark network makes of several slightly turned views.

    Attributes:
        points_lps: The landmarks `(8, 3)`, in the order of `LANDMARKS`.
        confidence: The probability that each heat map puts near its peak.
        by_view_lps: The landmarks from each view on its own.
        types: The probability of each of `VALVE_TYPES`, if the network tells them apart.
    """

    points_lps: Array
    confidence: Array
    by_view_lps: Array
    types: Array | None


@dataclass(frozen=True, eq=False)
class Probabilities:
    """Channels `(c, *grid.shape)`."""

    values: Tensor
    grid: Grid

    def total(self) -> Volume:
        return Volume(to_array(self.values.sum(0)), self.grid)

    @cached_property
    def _piece(self) -> Array:
        return largest_piece(to_array(self.values.sum(0) > 0.5))

    @cached_property
    def skin_lps(self) -> Array:
        """The outermost voxels of the structure."""
        return self.grid.to_lps(np.argwhere(self._piece & ~ndimage.binary_erosion(self._piece)))

    @property
    def rim_lps(self) -> Array:
        """Its voxels at the edge of the view, beyond which it may go on."""
        rim = self._piece.copy()
        rim[1:-1, 1:-1, 1:-1] = False
        return self.grid.to_lps(np.argwhere(rim))

    def span_lps(self, otherwise_lps: Array) -> Array:
        """Points with the structure's bounding box, or the other points if there is none of it."""
        return self.skin_lps if len(self.skin_lps) else otherwise_lps

    def on(self, grid: Grid) -> Array:
        return to_array(resample(self.values, self.grid, grid))


@dataclass(frozen=True, eq=False)
class Stages:
    networks: Networks

    def _plan(self, stage: str) -> Plan:
        return self.networks.by_stage[stage].plan

    def _greys(self, stage: str, ct: Volume, grid: Grid, lumen_hu: float | None) -> Tensor:
        if self._plan(stage).is_published:
            return crops.greys(self._plan(stage), ct, grid, self.networks.device)
        hu = view(ct, grid, self.networks.device)
        return absolute_greys(hu) if lumen_hu is None else views.relative_greys(hu, lumen_hu)

    def _answer(self, stage: str, ct: Volume, grid: Grid, lumen_hu: float | None) -> Output:
        return self.networks.by_stage[stage].answer(self._greys(stage, ct, grid, lumen_hu)[None, None])

    def _segment(self, stage: str, ct: Volume, grid: Grid, lumen_hu: float) -> Tensor:
        """The probabilities of all labels but the background."""
        if self._plan(stage).is_published:
            return segment_in_windows(self.networks.by_stage[stage], self._greys(stage, ct, grid, None))[1:]
        return self._answer(stage, ct, grid, lumen_hu).labels[0].softmax(0)[1:]

    def _detect(self, stage: str, ct: Volume, grids: list[Grid], lumen_hu: float | None) -> Detection:
        return self._read(stage, [(grid, self._answer(stage, ct, grid, lumen_hu)) for grid in grids])

    def _read(self, stage: str, answers: list[tuple[Grid, Output]]) -> Detection:
        network, points, confidence, types = self.networks.by_stage[stage], [], [], []
        for grid, output in answers:
            assert output.heat is not None
            indices, mass = network.read_heat(output.heat[0])
            types += [] if output.types is None else [to_array(output.types[0].softmax(0))]
            points.append(grid.binned(network.plan.heat_binning).to_lps(to_array(indices)))
            confidence.append(to_array(mass))
        weights = np.array(confidence, float)[..., None] ** 2
        mean = (weights * points).sum(axis=0) / weights.sum(axis=0)
        return Detection(mean, np.mean(confidence, axis=0), np.array(points), np.mean(types, axis=0) if types else None)

    def locate(self, ct: Volume) -> list[tuple[Array, float]]:
        """Places in the whole scan that look like the aortic valve, each with a score from 0 to 1, best first."""
        probabilities, grid = self.networks.search(ct)
        valve = probabilities[-1]
        scores, cells = to_array(F.avg_pool3d(valve[None], 3, stride=1, padding=1)[0]), []
        for _ in range(_CANDIDATES):
            cell = np.array(np.unravel_index(scores.argmax(), scores.shape))
            if scores.max() < _LEAST_LOCATOR_SCORE:
                break
            cells.append((grid.to_lps(cell), float(scores.max())))
            scores[grid.box(grid.to_lps(cell[None]), margin_mm=25)] = 0
        return cells

    def coarse_landmarks(self, ct: Volume, near_lps: Array) -> Detection:
        if (plan := self._plan("coarse")).is_published:
            return self._detect("coarse", ct, [crops.coarse_crop(plan, ct.grid, near_lps)], None)

        def around(centre: Array, turns: Array) -> Detection:
            return self._detect(
                "coarse", ct, [Grid.centred(Frame(centre, turn), plan.shape, plan.spacing_mm) for turn in turns], None
            )

        return around(around(near_lps, _TURNS[:1]).points_lps[:6].mean(axis=0), _TURNS[1:3])

    def root(self, ct: Volume, landmarks_lps: Array, lumen_hu: float) -> Probabilities:
        """The lumen around the landmarks. The view is widened for as long as the root reaches its sides."""
        plan, frame = self._plan("root"), views.hinge_frame(landmarks_lps)
        annulus = frame.raised(float(frame.height(landmarks_lps[:3]).mean()))
        sinuses = (-1.0, float(annulus.height(landmarks_lps).max()))
        for growth in (1, 1.2, 1.45):
            if plan.is_published:
                grid, (low, high) = crops.root_crop(plan, landmarks_lps, growth), sinuses
            else:
                grid = views.root_grid(plan, frame, growth * max(1, 0.8 * views.zoom(landmarks_lps)))
                low, high = ROOT_EXTENT_MM
            root = Probabilities(self._segment("root", ct, grid, lumen_hu), grid)
            heights = annulus.height(root.rim_lps)
            if not ((heights > low) & (heights < high)).any():
                break
        return root

    def fine_landmarks(self, ct: Volume, landmarks_lps: Array, root: Probabilities, lumen_hu: float) -> Detection:
        if (plan := self._plan("fine")).is_published:
            return self._detect("fine", ct, [crops.fine_crop(plan, root.span_lps(landmarks_lps))], None)
        return self.aligned_landmarks(ct, landmarks_lps, lumen_hu)

    def aligned_landmarks(self, ct: Volume, landmarks_lps: Array, lumen_hu: float) -> Detection:
        """Refine landmarks in a view aligned with them, then again in views aligned with the answer."""
        for turns in (_TURNS[:1], _TURNS[:1], _TURNS):
            found = self._detect("fine", ct, self._valve_grids("fine", landmarks_lps, turns), lumen_hu)
            landmarks_lps = found.points_lps
        return found

    def cusps(self, ct: Volume, fine: Detection, root: Probabilities, lumen_hu: float) -> tuple[Probabilities, Array]:
        """The lumen and the three cusps, within the sinuses; and the landmarks, brought nearer to those cusps.

        The compact cusp network sees finer than any other, and places the nadirs and commissures too. Where it
        differs much, the image is blurred, and the fine network's wider view is the better guide.
        """
        points = fine.points_lps.copy()
        if (plan := self._plan("cusps")).is_published:  # it tells only the cusps from all else
            grid = crops.cusps_crop(plan, root.span_lps(points))
            cusps, whole = self._segment("cusps", ct, grid, lumen_hu), resample(root.values, root.grid, grid)
            return Probabilities(whole * torch.cat([1 - cusps.sum(0, keepdim=True), cusps]), grid), points
        (grid,) = self._valve_grids("cusps", points, _TURNS[:1])
        output = self._answer("cusps", ct, grid, lumen_hu)
        if count := plan.landmarks:
            steps = self._read("cusps", [(grid, output)]).points_lps - points[:count]
            points[:count] += steps * _CUSPS_SAY / (1 + (np.linalg.norm(steps, axis=1).mean() / _AGREEING_MM) ** 4)
        return Probabilities(output.labels[0].softmax(0)[1:], grid), points

    def _valve_grids(self, stage: str, landmarks_lps: Array, turns: Array) -> list[Grid]:
        frame, zoom = views.hinge_frame(landmarks_lps), views.zoom(landmarks_lps)
        return [views.valve_grid(self._plan(stage), Frame(frame.origin, frame.axes @ turn), zoom) for turn in turns]
