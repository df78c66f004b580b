"""One case's prediction, set against its reference."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from cardioseg.anatomy import CHAMBERS, CUSPS, LANDMARKS, LUMEN
from cardioseg.errors import NotApplicableError, UnmeasurableError
from cardioseg.evaluation.metrics import Match, Within, landmark_errors, match, on_one_grid
from cardioseg.geometry.volume import Volume
from cardioseg.measure.chambers import volume_key
from cardioseg.measure.sizing import CHARTS
from cardioseg.measure.valve import Valve
from cardioseg.results import Measurement, Result, ValveResult

WHOLE_ROOT = "whole_root"
_SIZES = {f"size_{chart.key}" for chart in CHARTS}
_FARTHEST_MM = 150
_NOT_GIVEN = Measurement(None)


@dataclass(frozen=True)
class Comparison:
    """Each mapping has only what the reference has.

    Attributes:
        group: The case's phase and calcium, as far as they are known.
        failure: Why the prediction has nothing to score, if so.
        landmarks: Distances in millimetres, of the `final` and of the `coarse` landmarks.
        values: The reference's value and the prediction's, which is None if it was withheld.
        sizes: For each chart, whether the prediction lists the very same sizes; None if it was withheld.
    """

    case: str
    job: str
    group: str
    failure: str | None
    landmarks: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    missing_landmarks: int = 0
    segments: Mapping[str, Match] = field(default_factory=dict)
    values: Mapping[str, tuple[float, float | None]] = field(default_factory=dict)
    sizes: Mapping[str, bool | None] = field(default_factory=dict)


def compare(case: str, reference: Result, prediction: Result | str, group: str = "") -> Comparison:
    """In place of a prediction there may be the reason why there is none. Its values then count as withheld."""
    if isinstance(prediction, Result) and _apart_mm(reference.labels, prediction.labels) > _FARTHEST_MM:
        prediction = f"it lies over {_FARTHEST_MM} mm from the reference, so is of another scan or frame"
    given = {} if isinstance(prediction, str) else prediction.measurements
    wanted = reference.measurements
    keys = wanted.keys() - _SIZES if isinstance(reference, ValveResult) else set(map(volume_key, CHAMBERS))
    values = {
        key: (own.value, given.get(key, _NOT_GIVEN).value)
        for key, own in wanted.items()
        if key in keys and own.value is not None
    }
    sizes = {
        key: _sizes(found) == _sizes(own) if _has_sizes(found := given.get(key, _NOT_GIVEN)) else None
        for key, own in wanted.items()
        if key in _SIZES and _has_sizes(own)
    }
    points = getattr(reference, "landmarks_lps", {})
    landmarks = {
        stage: landmark_errors(points, getattr(prediction, name, {}))
        for stage, name in (("coarse", "coarse_landmarks_lps"), ("final", "landmarks_lps"))
    }
    missing = len(points.keys() & set(LANDMARKS)) - len(landmarks["final"])
    drawn = None if isinstance(prediction, str) else prediction.labels
    segments = _segments(reference, reference.labels, drawn) if reference.labels and drawn else {}
    failure = None
    if not (drawn or landmarks["final"]):
        failure = prediction if isinstance(prediction, str) else _refusal(prediction)
    return Comparison(case, reference.FOLDER, group, failure, landmarks, missing, segments, values, sizes)


def _apart_mm(*labels: Volume | None) -> float:
    middles = [own.trimmed().grid.corners().mean(axis=0) for own in labels if own and own.array.any()]
    return float(np.linalg.norm(middles[0] - middles[-1])) if middles else 0.0


def _refusal(prediction: Result) -> str:
    return f"refused: {', '.join(finding.code for finding in prediction.findings) or 'nothing was drawn'}"


def _has_sizes(measurement: Measurement) -> bool:
    """That no size fits is an answer too."""
    return measurement.value is not None or measurement.cause == NotApplicableError.code


def _sizes(measurement: Measurement) -> tuple[float | None, ...]:
    return measurement.value, *measurement.also


def _segments(reference: Result, labels: Volume, drawn: Volume) -> dict[str, Match]:
    wanted, found = on_one_grid(labels, drawn)
    matches = {}
    if isinstance(reference, ValveResult) and labels.array.any():
        with suppress(UnmeasurableError):  # the count of cases shows that the reference has no such planes
            matches[LUMEN.key] = match(wanted.array > 0, found.array > 0, wanted, _sinuses(reference, labels))
        matches[WHOLE_ROOT] = match(wanted.array > 0, found.array > 0, wanted)
    for structure in CUSPS if isinstance(reference, ValveResult) else CHAMBERS:
        if (mask := wanted.array == structure.label).any():
            matches[structure.key] = match(mask, found.array == structure.label, wanted)
    return matches


def _sinuses(reference: ValveResult, labels: Volume) -> Within:
    """Between the reference's nadir plane and its sinotubular junction."""
    valve = Valve(labels, reference.landmarks_lps)
    nadirs, junction = valve.annular_plane, valve.junction_section.plane
    return lambda points: (nadirs.height(points) >= 0) & (junction.height(points) <= 0)
