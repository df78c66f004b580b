"""Many comparisons as the valve paper's three tables, and as one summary for programs."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from cardioseg.anatomy import CHAMBERS, CUSPS, LANDMARKS, LUMEN
from cardioseg.evaluation.comparison import WHOLE_ROOT, Comparison
from cardioseg.evaluation.metrics import Match
from cardioseg.evaluation.statistics import Agreement, Spread
from cardioseg.geometry.frame import Array
from cardioseg.measure.catalogue import ENTRIES, PAPER_KEYS
from cardioseg.measure.chambers import volume_key

ALL = "all"
STRUCTURES = (LUMEN.key, *(cusp.key for cusp in CUSPS), WHOLE_ROOT, *(chamber.key for chamber in CHAMBERS))
FAMILIES = {
    "The paper's measurements": PAPER_KEYS,
    "Further measurements": tuple(key for key in ENTRIES if key not in PAPER_KEYS),
    "Chamber volumes": tuple(map(volume_key, CHAMBERS)),
}
_SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Row:
    """One measurement. A p below `threshold` is significant, after Bonferroni's correction within its family."""

    family: str
    threshold: float
    withheld: int
    pairs: Array
    agreement: Agreement


@dataclass(frozen=True)
class Tables:
    cases: Sequence[Comparison]

    @cached_property
    def groups(self) -> dict[str, "Tables"]:
        """Each known phase and calcium, then all cases."""
        names = sorted({case.group for case in self.cases} - {""})
        return {name: Tables([case for case in self.cases if case.group == name]) for name in names} | {ALL: self}

    def landmarks(self, stage: str = "final") -> dict[str, Spread]:
        """By name, and of all landmarks of all cases."""
        found = [case.landmarks[stage] for case in self.cases]
        rows = {name: Spread.of([own[name] for own in found if name in own]) for name in LANDMARKS}
        return rows | {ALL: Spread.of([error for own in found for error in own.values()])}

    @cached_property
    def segments(self) -> dict[str, dict[str, Spread]]:
        found = {key: [case.segments[key] for case in self.cases if key in case.segments] for key in STRUCTURES}
        return {
            key: dict(zip(Match._fields, map(Spread.of, np.transpose(matches)), strict=True))
            for key, matches in found.items()
            if matches
        }

    @cached_property
    def measurements(self) -> dict[str, Row]:
        rows = {}
        for family, keys in FAMILIES.items():
            found = {key: [case.values[key] for case in self.cases if key in case.values] for key in keys}
            tested = keys if keys is PAPER_KEYS else [key for key in keys if found[key]]
            for key in filter(found.get, keys):
                pairs = np.array([pair for pair in found[key] if pair[1] is not None], float).reshape(-1, 2)
                withheld = len(found[key]) - len(pairs)
                rows[key] = Row(family, _SIGNIFICANCE / len(tested), withheld, pairs, Agreement.of(*pairs.T))
        return rows

    def absolute_error(self, keys: Iterable[str]) -> Spread:
        """Of several measurements together."""
        pairs = [self.measurements[key].pairs for key in keys if key in self.measurements]
        return Spread.of([abs(found - wanted) for own in pairs for wanted, found in own])

    @cached_property
    def sizing(self) -> dict[str, dict[str, Any]]:
        """A size that was withheld counts against the agreement."""
        rows = {}
        for key in filter(lambda key: any(key in case.sizes for case in self.cases), ENTRIES):
            same = [case.sizes[key] for case in self.cases if key in case.sizes]
            counts = {"n": len(same), "same": same.count(True), "withheld": same.count(None)}
            rows[key] = counts | {"agreement": counts["same"] / counts["n"]}
        return rows

    def summary(self) -> dict[str, Any]:
        measurements = {
            key: asdict(row.agreement) | {"withheld": row.withheld, "significant_below": row.threshold}
            for key, row in self.measurements.items()
        }
        return {
            "cases": len({case.case for case in self.cases}),
            "without_prediction": [
                {"case": c.case, "job": c.job, "reason": c.failure} for c in self.cases if c.failure
            ],
            "landmark_error_mm": asdict(self.landmarks()[ALL]),
            "missing_landmarks": sum(case.missing_landmarks for case in self.cases),
            **{
                name: {key: asdict(spread) for key, spread in self.landmarks(stage).items() if spread.n and key != ALL}
                for name, stage in (("landmarks", "final"), ("coarse_landmarks", "coarse"))
            },
            "segments": {key: {name: asdict(s) for name, s in own.items()} for key, own in self.segments.items()},
            "measurements": measurements,
            "withheld_values": sum(row.withheld for row in self.measurements.values()),
            "sizing": self.sizing,
        }
