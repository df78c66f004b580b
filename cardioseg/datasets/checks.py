"""What makes a case unfit to learn from."""

from collections.abc import Collection, Iterator

import numpy as np

from cardioseg.anatomy import CHAMBERS, COMMISSURES, CUSPS, LA, LV, NADIRS, OSTIA, RA, RV
from cardioseg.datasets.entries import Entry
from cardioseg.geometry.volume import Volume
from cardioseg.io import case
from cardioseg.io.hounsfield import not_hounsfield
from cardioseg.io.images import checksum, read_grid
from cardioseg.networks.presets import SHAPE_STAGES
from cardioseg.results import Landmarks, Result, ValveResult

_LEAST_LUMEN_HU = 100.0
_LEAST_SHARE_INSIDE = 0.9
_HINGE_SPAN_MM = (5.0, 70.0)


def faults(entry: Entry, ct: Volume, result: Result, stages: Collection[str]) -> list[str]:
    """Each is a clause about the case. Only what the `stages` need is asked for."""
    if finding := not_hounsfield(ct):
        return [finding.clause]
    found = list(_of_another_scan(entry, ct, result))
    if isinstance(result, ValveResult):
        found += _of_landmarks(result.landmarks_lps, ct)
        if result.labels is not None and result.labels.array.any():
            return found or list(_of_valve(result.labels, result.landmarks_lps, ct, stages))
        return found + ["it has no segmentation"] * bool({"root", "cusps"} & set(stages))
    return found + list(_of_chambers(result.labels, ct, stages)) if result.labels else ["it has no segmentation"]


def doubts(entry: Entry, scan_checksum: str | None, result: Result) -> Iterator[str]:
    """Clauses about labels that can be used, though they may not be what was meant."""
    if entry.is_unreviewed:
        yield "its labels are an automatic result that no reader has corrected or accepted"
    if scan_checksum and result.provenance.inputs.get("ct", scan_checksum) != scan_checksum:
        yield "its labels were not drawn on this very file; check that it is the same scan and phase"


def _of_another_scan(entry: Entry, ct: Volume, result: Result) -> Iterator[str]:
    """Converting a scan can change its checksum too, so it also takes another grid, or a scan that was set aside."""
    drawn_on, labels = result.provenance.inputs.get("ct"), entry.labels and entry.labels / case.LABELS
    is_elsewhere = labels and labels.is_file() and not read_grid(labels).coincides(ct.grid)
    was_replaced = entry.scan and any(entry.scan.parent.glob("ct_earlier_*"))
    if drawn_on and (is_elsewhere or was_replaced) and drawn_on != checksum(ct):
        yield "its labels were drawn on another scan"


def _of_landmarks(landmarks: Landmarks, ct: Volume) -> Iterator[str]:
    if missing := [name for name in NADIRS + COMMISSURES if name not in landmarks]:
        yield f"it lacks the landmarks {', '.join(missing)}"
        return
    if outside := [name for name, point in landmarks.items() if not ct.grid.contains(point)]:
        yield f"these landmarks lie outside its scan: {', '.join(outside)}"
        return
    hinges = np.array([landmarks[name] for name in NADIRS + COMMISSURES])
    spans = np.linalg.norm(hinges[:, None] - hinges, axis=-1)
    if spans[np.triu_indices(6, 1)].min() < _HINGE_SPAN_MM[0] or spans.max() > _HINGE_SPAN_MM[1]:
        yield "its nadirs and commissures are not all {:g} to {:g} mm apart".format(*_HINGE_SPAN_MM)
        return
    turned = np.cross(*(hinges[1:3] - hinges[0])) @ (hinges[3:].mean(axis=0) - hinges[:3].mean(axis=0)) < 0
    if turned or any(name in CUSPS[spans[3 + i, :3].argmax()].commissures for i, name in enumerate(COMMISSURES)):
        yield "its landmarks are not in the order of a valve's; two names may be swapped, or the scan mirrored"
    elif set(OSTIA) <= landmarks.keys() and (landmarks[OSTIA[0]] - landmarks[OSTIA[1]]) @ (hinges[0] - hinges[1]) < 0:
        yield "its two ostia seem to be swapped"


def _of_valve(labels: Volume, landmarks: Landmarks, ct: Volume, stages: Collection[str]) -> Iterator[str]:
    root = labels.thinned(1.5).filled_lps()
    if ct.grid.contains(root).mean() < _LEAST_SHARE_INSIDE:
        yield "its segmentation lies outside its scan"
    elif (hu := np.median(ct.at(root))) < _LEAST_LUMEN_HU:
        yield f"its root is {hu:.0f} HU, so the scan has no contrast or the labels do not fit it"
    nadirs, cusps = np.array([landmarks[name] for name in NADIRS]), [labels.mask(c.label).filled_lps() for c in CUSPS]
    for index, (cusp, voxels) in enumerate(zip(CUSPS, cusps, strict=True)):
        if not len(voxels) and ("cusps" in stages or any(map(len, cusps))):
            yield f"its {cusp.name.lower()} is empty"
        elif len(voxels) and np.linalg.norm(nadirs - voxels.mean(axis=0), axis=1).argmin() != index:
            yield f"its {cusp.name.lower()} lies at another cusp's nadir"


def _of_chambers(labels: Volume, ct: Volume, stages: Collection[str]) -> Iterator[str]:
    voxels = {chamber: labels.thinned(2.0).mask(chamber.label).filled_lps() for chamber in CHAMBERS}
    wanted = [c for c in CHAMBERS if c.key in stages or not set(stages) <= set(SHAPE_STAGES)]
    yield from (f"its {chamber.name.lower()} is empty" for chamber in wanted if not len(voxels[chamber]))
    if len(every := np.vstack(list(voxels.values()))) and ct.grid.contains(every).mean() < _LEAST_SHARE_INSIDE:
        yield "its segmentation lies outside its scan"
    elif all(map(len, voxels.values())):
        lv, rv, la, ra = (voxels[chamber].mean(axis=0) for chamber in (LV, RV, LA, RA))
        if (lv + la - rv - ra) @ [1, 1, 0] < 0 or (lv + rv - la - ra) @ [1, -1, -1] < 0:
            yield "its chambers do not lie as a heart's do; labels may be swapped, or the scan's axes wrong"
