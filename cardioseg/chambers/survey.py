"""Finding the heart in a scan, and its chambers with no points at all."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from cardioseg.anatomy import CHAMBERS, Chamber
from cardioseg.chambers import views
from cardioseg.chambers.regions import Region
from cardioseg.geometry.frame import Array, Frame
from cardioseg.geometry.volume import Grid, Volume
from cardioseg.networks.loaded import Networks
from cardioseg.networks.sampling import view
from cardioseg.results import Finding
from cardioseg.tensors import to_array

LEAST_BLOOD_HU = 110.0

_FIRST_ZOOM = 1.25
_LEAST_CHAMBER_ML = 8.0
_LEAST_AGREEMENT = 0.35
_NO_POINTS = np.zeros((0, 3))

NO_HEART = Finding("no_heart", "No heart was found in this scan.")


@dataclass(frozen=True, eq=False)
class HeartView:
    """A scan as the joint network sees it."""

    hu: Tensor
    grid: Grid
    networks: Networks

    @classmethod
    def around(cls, ct: Volume, points_lps: Array, networks: Networks) -> "HeartView":
        grid = views.heart_grid(networks.by_stage["joint"].plan, points_lps)
        return cls(view(ct, grid, networks.device), grid, networks)

    def segment(self, points: Mapping[Chamber, Array], shapes: Mapping[Chamber, views.Shape]) -> dict[Chamber, Region]:
        evidence = [points.get(chamber, _NO_POINTS) for chamber in CHAMBERS], [shapes.get(c) for c in CHAMBERS]
        logits = (
            self.networks.by_stage["joint"].answer(views.joint_input(self.hu, self.grid, *evidence)[None]).labels[0]
        )
        found = {}
        for chamber in CHAMBERS:
            rivals = logits.index_fill(0, torch.tensor(chamber.label, device=logits.device), -torch.inf).amax(0)
            lead = to_array(logits[chamber.label] - rivals)
            box = Volume(lead > 0, self.grid).filled_box(4)
            # A cleft under three voxels wide is a papillary muscle or a trabecula, which belongs to the chamber.
            smooth = ndimage.gaussian_filter(ndimage.grey_closing(lead[box], 3), 0.6, radius=1)
            found[chamber] = Region.of(smooth, self.grid.part(box))
        return {chamber: region for chamber, region in found.items() if region}


@dataclass(frozen=True, eq=False)
class Survey:
    """What the image alone shows: the chambers, and the median attenuation in each."""

    view: HeartView
    regions: dict[Chamber, Region]
    blood_hu: dict[Chamber, float]


def survey(ct: Volume, networks: Networks) -> Survey | Finding:
    """The chambers of a contrast CT, or the reason why the image gives no help."""
    plan, (probabilities, searched) = networks.by_stage["joint"].plan, networks.search(ct)
    located = {chamber: Volume(to_array(probabilities[chamber.label]), searched) for chamber in CHAMBERS}
    grid = Grid.centred(Frame(_heart_centre(located.values()), np.eye(3)), plan.shape, plan.spacing_mm * _FIRST_ZOOM)
    seen = HeartView(view(ct, grid, networks.device), grid, networks)
    regions = seen.segment({}, {})
    for _ in range(2):
        if not regions:
            return NO_HEART
        seen = HeartView.around(ct, np.vstack([region.border_lps for region in regions.values()]), networks)
        regions = seen.segment({}, {})

    # The joint network draws chambers in an abdomen too. The locator has seen whole bodies, so it must agree.
    image, blood_hu = Volume(to_array(seen.hu), seen.grid), {}
    for chamber, region in regions.items():
        inside = Volume(region.field.array > 0, region.field.grid).filled_lps()
        is_large = len(inside) * seen.grid.voxel_mm3 > 1000 * _LEAST_CHAMBER_ML
        if is_large and located[chamber].at(inside).mean() > _LEAST_AGREEMENT:
            blood_hu[chamber] = float(np.median(image.at(inside)))
    if len(blood_hu) < 2:
        return NO_HEART
    if (brightest := max(blood_hu.values())) < LEAST_BLOOD_HU:
        message = f"The heart has no contrast: its blood is {brightest:.0f} HU, and {LEAST_BLOOD_HU:.0f} is needed."
        return Finding("no_contrast", message)
    return Survey(seen, {chamber: regions[chamber] for chamber in blood_hu}, blood_hu)


def _heart_centre(located: Iterable[Volume]) -> Array:
    """The place around which the locator sees the most of all four chambers."""
    halved = [chamber.part(np.s_[::2, ::2, ::2]) for chamber in located]
    nearby = sum(np.sqrt(ndimage.gaussian_filter(c.array, 30 / c.grid.spacing, mode="constant")) for c in halved)
    return halved[0].grid.to_lps(np.array(np.unravel_index(np.argmax(nearby), halved[0].grid.shape)))
