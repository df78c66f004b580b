"""Measuring any labels and landmarks, as users call it."""

import hashlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cardioseg.anatomy import LANDMARKS, POINT_NAMES
from cardioseg.choices import Choices
from cardioseg.errors import InputError
from cardioseg.geometry.frame import FLIP, Array
from cardioseg.geometry.volume import Grid, Volume
from cardioseg.io import case
from cardioseg.io.hounsfield import not_hounsfield, without_padding
from cardioseg.io.images import ImageSource, checksum, read_ct, read_grid
from cardioseg.io.markups import read_annulus, read_landmarks
from cardioseg.io.segmentation import read_labels
from cardioseg.io.summary import valve_from_summary
from cardioseg.measure.checks import of_series
from cardioseg.measure.parts import CALCIUM
from cardioseg.measure.result import measured, standing
from cardioseg.measure.valve import Valve
from cardioseg.results import Finding, Landmarks, Provenance, Scan, ValveResult

_FARTHEST_LANDMARKS_MM = 8.0
_AROUND = 5 * np.vstack([np.eye(3), -np.eye(3)])
_OTHER_CT = Finding("other_ct", "This is not the very scan, or phase, that the labels were drawn on.", (CALCIUM,))


def measure_valve(
    segmentation: ImageSource,
    landmarks: str | PathLike[str] | Mapping[str, ArrayLike],
    *,
    ct: ImageSource | None = None,
    **choices: Any,
) -> ValveResult:
    """Take the measurements from edited or outside labels.

    Args:
        segmentation: A `.seg.nrrd`, or any label map with 1 root lumen, 2 RCC, 3 LCC and 4 NCC.
        landmarks: A `.mrk.json` file, or LPS positions by name. An edited `annulus.mrk.json` beside the file is used.
        ct: The scan, which calcium and the check of the cusps need. `labels.nii.gz` is then written on its grid.
        choices: Any field of `Choices`. In a job's folder, its findings and its reader's other choices stand.

    Raises:
        InputError: A file cannot be read, or the landmarks do not belong to the labels.
    """
    beside = _result_beside(segmentation)
    chosen = (beside.choices if beside else Choices()).but(**{k: v for k, v in choices.items() if v is not None})
    labels, contour = read_labels(segmentation, may_be_empty=beside is not None), None
    if isinstance(landmarks, Mapping):
        points = {name: np.asarray(point, float) for name, point in landmarks.items()}
        if wrong := [
            name for name, p in points.items() if name not in POINT_NAMES or p.shape != (3,) or not np.isfinite(p).all()
        ]:
            raise InputError(f"landmarks must be LPS positions named {', '.join(LANDMARKS)}; these are not: {wrong}")
    else:
        points = read_landmarks(Path(landmarks))
        contour = edited_contour(Path(landmarks).parent)
    check_together(labels, points)

    markups = np.vstack([*points.values(), *([] if contour is None else contour)])
    inputs = {"segmentation": checksum(labels), "markups": hashlib.sha256(markups.tobytes()).hexdigest()}
    scan, findings, tags = Scan(grid_beside(segmentation)), list[Finding](), dict[str, str]()
    if beside:
        scan, findings = replace(scan, axes=beside.scan.axes), standing(beside, points)
        inputs |= {name: digest for name, digest in beside.provenance.inputs.items() if name == "ct"}
        tags = {name: text for name, text in beside.provenance.settings.items() if name != "device"}
    if ct is not None:
        volume = without_padding(read := read_ct(ct))
        if not volume.grid.contains(markups.mean(axis=0)):
            raise InputError("the landmarks lie outside the CT, so they belong to another scan")
        # A phantom has no fat or lung either, so it also takes a root that is not as bright as contrast.
        if (finding := not_hounsfield(read)) and not 100 < volume.at(
            markups.mean(axis=0)[None] + _AROUND
        ).mean() < 1000:
            raise InputError(finding.clause)
        if inputs.setdefault("ct", digest := checksum(read)) != digest:
            inputs["ct"], tags, findings = digest, {}, [*findings, _OTHER_CT]
        scan, tags = Scan.around(volume, labels, scan.axes), tags | dict(read.tags)
    valve = Valve(labels.trimmed(8), points, contour, scan, chosen, beside.found_type if beside else None)
    return measured(valve, Provenance("measure", inputs, {}, tags), list(dict.fromkeys([*findings, *of_series(tags)])))


def edited_contour(folder: Path) -> Array | None:
    annulus = read_annulus(folder / case.ANNULUS) if (folder / case.ANNULUS).exists() else None
    return annulus.points_lps if annulus and annulus.edited else None


def _result_beside(segmentation: ImageSource) -> ValveResult | None:
    """In a job's folder, the summary knows the scanner's axes, the findings and the reader's choices."""
    if isinstance(segmentation, str | PathLike) and Path(segmentation).name in (case.SEGMENTATION, case.LABELS):
        with suppress(InputError):
            return case.read_summary(Path(segmentation).parent, ValveResult.FOLDER, valve_from_summary)[1]
    return None


def grid_beside(segmentation: ImageSource) -> Grid | None:
    """In a job's folder, the label map next to the segmentation still knows the CT's grid."""
    if isinstance(segmentation, str | PathLike) and Path(segmentation).name == case.SEGMENTATION:
        beside = Path(segmentation).with_name(case.LABELS)
        return read_grid(beside) if beside.exists() else None
    return None


def check_together(labels: Volume, landmarks: Landmarks) -> None:
    if not landmarks:
        raise InputError(f"no landmarks were given; they are named {', '.join(LANDMARKS)}")
    root, points = labels.trimmed().part(np.s_[::2, ::2, ::2]).filled_lps(), np.array(list(landmarks.values()))

    def near(candidates: Array) -> bool:
        gaps = [np.linalg.norm(root - point, axis=1).min(initial=np.inf) for point in candidates]
        return bool(np.median(gaps) < _FARTHEST_LANDMARKS_MM)

    if len(root) and not near(points):
        cause = (
            "they seem to be RAS positions marked as LPS, or the reverse"
            if near(points * FLIP)
            else "are they of the same scan?"
        )
        raise InputError(f"the landmarks lie far from the segmentation: {cause}")
