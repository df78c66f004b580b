"""Samples for the networks that see only points."""

from collections.abc import Iterator, Sequence

import numpy as np

from cardioseg.anatomy import CHAMBERS, FEWEST_POINTS
from cardioseg.chambers import views
from cardioseg.geometry.frame import Frame
from cardioseg.geometry.masks import border_lps
from cardioseg.geometry.volume import Grid, Volume
from cardioseg.networks.presets import Plan
from cardioseg.simulation.clicks import any_clicks
from cardioseg.simulation.fields import Rng, log_uniform, ramp, random_rotation
from cardioseg.simulation.heart import Cavities
from cardioseg.simulation.shapes import ChamberShape
from cardioseg.tensors import to_array, to_tensor
from cardioseg.training.samples import Sample, pick

_FEWEST_BORDER_POINTS = 250


def shape_samples(stage: str, plan: Plan, rng: Rng, hearts: Sequence[Cavities]) -> Iterator[Sample]:
    """An endless source of one chamber or, for a stage that names none, of all four in turn."""
    own = [index for index, chamber in enumerate(CHAMBERS) if chamber.key == stage] or range(len(CHAMBERS))
    while True:
        shape = ChamberShape.random(rng, pick(rng, own), (pick(rng, hearts), pick(rng, hearts)))
        rough = Grid.centred(Frame(rng.normal(size=3), random_rotation(rng, 60)), (40, 40, 40), 4.0)
        border = border_lps(Volume(to_array(shape(to_tensor(rough.points()))), rough))
        if len(border) >= _FEWEST_BORDER_POINTS:
            most = 400 if rng.random() < 0.08 else 140
            points = any_clicks(rng, border, int(log_uniform(rng, FEWEST_POINTS, most)))
            grid = views.shape_grid(plan, points)
            half = float(np.mean(grid.spacing)) / 2
            yield Sample.of(
                views.shape_input(plan, grid, points), ramp(shape(to_tensor(grid.points())), half, -half)[None]
            )
