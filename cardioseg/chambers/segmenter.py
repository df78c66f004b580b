"""The chambers of one scan, for any points. What does not depend on the points is worked out once."""

import functools
import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import torch

from cardioseg.anatomy import CHAMBERS, FEWEST_POINTS, LV, Chamber
from cardioseg.chambers import checks
from cardioseg.chambers.labelling import draw_labels
from cardioseg.chambers.regions import Region
from cardioseg.chambers.survey import LEAST_BLOOD_HU, Survey, survey
from cardioseg.chambers.views import Shape
from cardioseg.geometry.frame import Array
from cardioseg.geometry.volume import Grid, Volume
from cardioseg.io.hounsfield import not_hounsfield, without_padding
from cardioseg.io.images import checksum
from cardioseg.jobs import Progress
from cardioseg.measure.chambers import measured
from cardioseg.networks.loaded import Networks
from cardioseg.results import ChambersResult, Finding, Provenance
from cardioseg.tensors import to_array

_MOST_USED = 400
_ROUGH_BELOW = 20
_NOT_FOUND = f"not found in the image; give {FEWEST_POINTS} or more points on its border"

Points = Mapping[Chamber, Array]
Strays = dict[Chamber, dict[int, str]]


@dataclass
class _Outcome:
    """`withheld` gives the reason for each chamber that must have no volume."""

    regions: dict[Chamber, Region]
    strays: Strays
    used: Points
    withheld: dict[Chamber, str]
    findings: list[Finding] = field(default_factory=list)


class Segmenter:
    def __init__(self, ct: Volume, networks: Networks) -> None:
        self.ct, self.networks = ct, networks
        self._checksum = checksum(ct)
        self._shape_of = functools.lru_cache(maxsize=16)(functools.partial(_shape, networks, ct.grid))

    @functools.cached_property
    def _unpadded(self) -> Volume:
        return without_padding(self.ct)

    @functools.cached_property
    @torch.inference_mode()
    def survey(self) -> Survey | Finding:
        return not_hounsfield(self.ct) or survey(self._unpadded, self.networks)

    @torch.inference_mode()
    def faults(self, points: Points, *, shape_only: bool) -> dict[Chamber, str]:
        """Why a chamber's points are of no use at all, for each chamber where that is so."""
        seen = self.survey.regions if points and isinstance(self.survey, Survey) else {}
        found = {
            chamber: checks.misplaced(own, self.ct.grid)
            or checks.misfit(chamber, own, seen, certain_only=shape_only)
            or (checks.shapeless(np.unique(own, axis=0)) if shape_only or not seen else None)
            for chamber, own in points.items()
        }
        return {chamber: fault for chamber, fault in found.items() if fault}

    @torch.inference_mode()
    def segment(self, points: Points, *, shape_only: bool, device: str, progress: Progress) -> ChambersResult:
        """A chamber whose points are of no use is left empty, with the reason. `points` holds no empty list."""
        progress("Finding the heart", 0.0)
        seen = None if shape_only else self.survey
        progress("Segmenting the chambers", 0.7)
        faults = self.faults(points, shape_only=shape_only)
        usable = {chamber: own for chamber, own in points.items() if chamber not in faults}
        outside = {
            chamber: dict.fromkeys(
                np.flatnonzero(checks.beyond_scan(own, self.ct.grid)).tolist(), "is outside the scan"
            )
            for chamber, own in usable.items()
        }
        outcome = self._with_image(usable, outside, seen) if isinstance(seen, Survey) else self._alone(usable, outside)
        regions = {chamber: region for chamber, region in outcome.regions.items() if chamber not in faults}
        findings = [seen] if isinstance(seen, Finding) else []
        findings += [Finding("unusable_points", f"{chamber.name}: {fault}") for chamber, fault in faults.items()]
        findings += [_stray_finding(chamber, own) for chamber, own in outcome.strays.items() if own]

        given = hashlib.sha256(b"".join(c.key.encode() + points[c].tobytes() for c in CHAMBERS if c in points))
        method = "image and points" if isinstance(seen, Survey) else "points alone"
        settings = {"device": device, "shape_only": str(shape_only).lower(), "method": method, **self.ct.tags}
        inputs = {"ct": self._checksum, "points": given.hexdigest()}
        result = ChambersResult(
            Provenance("chambers", inputs, self.networks.checksums, settings),
            {},
            (*findings, *outcome.findings),
            draw_labels(regions, self.ct) if regions else None,
            self.ct.grid,
            points_lps={chamber.key: own for chamber, own in points.items()},
            strays={chamber.key: tuple(sorted(own)) for chamber, own in outcome.strays.items() if own},
            hints_lps={c.key: region.hint_lps(outcome.used.get(c, np.zeros((0, 3)))) for c, region in regions.items()},
            withheld={chamber.key: reason for chamber, reason in (outcome.withheld | faults).items()},
        )
        return measured(result, self._unpadded)

    def _alone(self, points: Points, outside: Strays) -> _Outcome:
        """The method of the paper: each chamber from its own points."""

        def regions(used: Points) -> dict[Chamber, Region]:
            return {chamber: region for chamber, (_, region) in self._shapes(used).items() if region}

        strays = self._strays(points, outside, regions(_kept(points, outside)), imaged=False)
        used = _kept(points, strays)
        found = regions(used)
        withheld = {
            chamber: (checks.shapeless(used[chamber]) or "the points give no shape") if chamber in used else "no points"
            for chamber in CHAMBERS
            if chamber not in found
        }
        outcome = _Outcome(found, strays, used, withheld)
        if rough := [chamber.name.lower() for chamber in found if len(used[chamber]) < _ROUGH_BELOW]:
            message = f"Without the image, fewer than {_ROUGH_BELOW} points give a rough volume: {', '.join(rough)}."
            outcome.findings.append(Finding("few_points", message))
        return outcome

    def _with_image(self, points: Points, outside: Strays, seen: Survey) -> _Outcome:
        strays = self._strays(points, outside, seen.regions, imaged=True)
        regions = self._joint(used := _kept(points, strays), seen)
        if strays != outside:
            # Points that the others have brought the border nearer to are taken after all.
            again = self._strays(points, outside, regions, imaged=True)
            still = {
                chamber: {i: why for i, why in own.items() if i in again[chamber]} for chamber, own in strays.items()
            }
            if still != strays:
                strays, regions = still, self._joint(used := _kept(points, still), seen)

        outcome = _Outcome(regions, strays, used, {c: _NOT_FOUND for c in CHAMBERS if c not in regions})
        outcome.findings += [Finding("chamber_not_found", f"{c.name}: {_NOT_FOUND}.") for c in outcome.withheld]
        guided = self._shapes(used)
        faint = [c for c in regions if c not in guided and seen.blood_hu[c] < LEAST_BLOOD_HU]
        if LV in faint:  # the other chambers have thin walls, whose outline fat and lung still show
            faint.remove(LV)
            outcome.regions = {chamber: region for chamber, region in regions.items() if chamber is not LV}
            outcome.withheld[LV] = f"too little contrast to tell blood from muscle; give {FEWEST_POINTS} or more points"
            outcome.findings.append(Finding("no_contrast", f"{LV.name}: {outcome.withheld[LV]}."))
        if faint:
            names = " and ".join(chamber.name.lower() for chamber in faint)
            outcome.findings.append(Finding("weak_contrast", f"Little contrast in the {names}; check the borders."))
        return outcome

    def _joint(self, points: Points, seen: Survey) -> dict[Chamber, Region]:
        if not (points := {chamber: own for chamber, own in points.items() if len(own)}):
            return seen.regions
        shapes = self._shapes(points)
        joint = seen.view.segment(points, {chamber: shape for chamber, (shape, _) in shapes.items()})
        regions = {chamber: region for chamber, (_, region) in shapes.items() if region}
        regions |= {chamber: region for chamber, region in joint.items() if chamber in seen.regions}
        return {c: regions[c].through(points[c]) if c in points else regions[c] for c in CHAMBERS if c in regions}

    def _shapes(self, points: Points) -> dict[Chamber, tuple[Shape, Region | None]]:
        return {c: self._shape_of(c, own.tobytes()) for c, own in points.items() if not checks.shapeless(own)}

    @staticmethod
    def _strays(points: Points, outside: Strays, regions: Mapping[Chamber, Region], *, imaged: bool) -> Strays:
        return {c: checks.strays(c, own, regions, imaged=imaged) | outside[c] for c, own in points.items()}


def _shape(networks: Networks, scan: Grid, chamber: Chamber, points: bytes) -> tuple[Shape, Region | None]:
    shape = Shape.through(np.frombuffer(points).reshape(-1, 3), networks.by_stage[chamber.key], scan)
    return shape, Region.of(to_array(shape.logits), shape.grid)


def _kept(points: Points, strays: Strays) -> dict[Chamber, Array]:
    """The distinct points that are not strays, in an order of their own and thinned to as many as networks know."""
    kept = {}
    for chamber, own in points.items():
        distinct = np.unique(np.delete(own, list(strays[chamber]), axis=0), axis=0)
        many = len(distinct) > _MOST_USED
        kept[chamber] = np.random.default_rng(0).choice(distinct, _MOST_USED, replace=False) if many else distinct
    return kept


def _stray_finding(chamber: Chamber, strays: Mapping[int, str]) -> Finding:
    named = [f"point {index + 1} {where}" for index, where in sorted(strays.items())]
    listed = ", ".join(named[:3]) + (f", and {len(named) - 3} more are off the border" if named[3:] else "")
    advice = "It was left out; move it" if len(named) == 1 else "They were left out; move them"
    return Finding("stray_points", f"{chamber.name}: {listed}. {advice} to the border.")
