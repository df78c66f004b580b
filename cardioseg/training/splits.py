"""The valve paper's cross-validation: five folds, each 6:2:2, stratified and by patient."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from cardioseg.datasets.facts import Facts
from cardioseg.errors import InputError
from cardioseg.training.settings import FOLDS

TRAINING, VALIDATION, TEST = "training", "validation", "test"


def parts_of(cases: Sequence[Facts], seed: int) -> list[int]:
    """For each case one of five parts. Patients of like site, calcium and phases are dealt out in turn."""
    patients: dict[str, list[Facts]] = defaultdict(list)
    for case in cases:
        patients[case.patient].append(case)
    if len(patients) < FOLDS:
        raise InputError(f"{FOLDS} folds need {FOLDS} patients or more, and there are {len(patients)}")

    def stratum(patient: str) -> list[list[str]]:
        return [sorted(getattr(own, fact) or "" for own in patients[patient]) for fact in ("site", "calcium", "phase")]

    shuffled = np.random.default_rng(seed).permutation(list(patients)).tolist()
    part = {patient: index % FOLDS for index, patient in enumerate(sorted(shuffled, key=stratum))}
    return [part[case.patient] for case in cases]


def role(part: int, fold: int) -> str:
    """Folds count from 1. Each part is tested in one fold, and validates in another."""
    return {0: TEST, 1: VALIDATION}.get((part - fold + 1) % FOLDS, TRAINING)
