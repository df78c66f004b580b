"""The cascade of Aoyama et al. (J. Imaging 2022, 8, 11), after a search of the whole scan."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import torch

from cardioseg.anatomy import LANDMARKS, PROSTHESIS
from cardioseg.choices import Choices
from cardioseg.geometry.frame import Array, plane_through
from cardioseg.geometry.volume import Volume
from cardioseg.jobs import Progress
from cardioseg.measure.checks import of_series
from cardioseg.measure.result import measured, refused
from cardioseg.measure.valve import Valve
from cardioseg.results import Provenance, Scan, ValveResult
from cardioseg.valve import checks, doubts
from cardioseg.valve.labelling import draw_labels
from cardioseg.valve.repair import repair_cusps, settle_commissures, strays
from cardioseg.valve.stages import Detection, Stages

_LEAST_EVIDENCE = 0.45


@torch.inference_mode()
def run_cascade(
    ct: Volume,
    stages: Stages,
    provenance: Provenance,
    progress: Progress,
    start_lps: Array | None,
    choices: Choices,
) -> ValveResult:
    """Run every stage. With `start_lps`, a point in the root, the search is left out."""
    progress("Finding the heart", 0.0)
    candidates = stages.locate(ct) if start_lps is None else [(start_lps, 1.0)]
    progress("Placing coarse landmarks", 0.15)
    coarse = _best(ct, stages, candidates)
    if coarse is None:
        return refused(provenance, [checks.NO_HEART])
    named_coarse = dict(zip(LANDMARKS, coarse.points_lps, strict=True))
    lumen_hu = checks.lumen_attenuation(ct, coarse.points_lps)
    if (reasons := checks.refusals(ct, coarse.points_lps, lumen_hu)) or lumen_hu is None:
        return replace(refused(provenance, reasons), coarse_landmarks_lps=named_coarse)

    progress("Segmenting the root", 0.25)
    root = stages.root(ct, coarse.points_lps, lumen_hu)
    progress("Placing fine landmarks", 0.35)
    fine = stages.fine_landmarks(ct, coarse.points_lps, root, lumen_hu)
    found_type, type_doubts = doubts.recognised(fine.types)
    if (choices.valve_type or found_type) is PROSTHESIS:
        return replace(
            refused(provenance, [doubts.PROSTHETIC]), coarse_landmarks_lps=named_coarse, found_type=found_type
        )

    progress("Segmenting the cusps", 0.6)
    cusps, points = stages.cusps(ct, fine, root, lumen_hu)
    landmarks = dict(zip(LANDMARKS, points, strict=True))
    progress("Post-processing", 0.7)
    labels = draw_labels(root, cusps, plane_through(points[:3], above_lps=points[3:].mean(axis=0)), ct.grid)
    repair_cusps(labels, landmarks)
    progress("Measuring", 0.9)
    # Some of a bicuspid valve's landmarks are notional, and rightly far from its cusps.
    astray = [] if found_type and found_type.is_bicuspid else strays(labels, landmarks)
    landmarks = settle_commissures(labels, landmarks, astray)
    valve = Valve(labels, landmarks, None, Scan.around(ct, labels), choices, found_type)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(lambda: valve.calcium_lps)  # it is remembered; what goes wrong here does so again in measuring
        found = doubts.doubts(valve, coarse, fine, [root.total(), cusps.total()], astray)
    result = measured(valve, provenance, [*type_doubts, *found, *of_series(ct.tags)])
    return replace(result, coarse_landmarks_lps=named_coarse)


def _best(ct: Volume, stages: Stages, candidates: list[tuple[Array, float]]) -> Detection | None:
    """The candidate that the locator and the coarse network together believe most, if they believe any."""
    best, most = None, _LEAST_EVIDENCE
    for point, score in candidates:
        if score > most:  # the evidence cannot exceed the score
            found = stages.coarse_landmarks(ct, point)
            evidence = score * float(np.mean(found.confidence))
            if evidence > most:
                best, most = found, evidence
    return best
