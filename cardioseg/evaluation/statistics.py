"""How well two series of values agree. A statistic that the values cannot support is None."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from cardioseg.geometry.frame import Array

_FEWEST_FOR_A_TEST = 3
_NO_SPREAD = 1e-9


@dataclass(frozen=True)
class Spread:
    """`sd` is the sample's, and `se` the standard error of the mean."""

    n: int
    mean: float | None
    sd: float | None
    se: float | None

    @classmethod
    def of(cls, values: Sequence[float] | Array) -> "Spread":
        known = np.asarray(values, float)[np.isfinite(values)]
        if len(known) < 2:
            return cls(len(known), float(known[0]) if len(known) else None, None, None)
        return cls(len(known), float(known.mean()), float(known.std(ddof=1)), float(stats.sem(known)))


@dataclass(frozen=True)
class Agreement:
    """One row of the valve paper's Table 3, and more. Differences are the prediction less the reference.

    Attributes:
        error_rate_percent: The absolute error as a share of the reference, where that is not 0.
        limits: Bland and Altman's limits of agreement, 1.96 SD either side of the mean difference.
        fixed_error_p: Of a paired t test.
        proportional_r: Pearson's r between the differences and the means.
        icc: Two-way, absolute agreement, single rater: Shrout and Fleiss's ICC(2,1).
    """

    reference: Spread
    prediction: Spread
    difference: Spread
    absolute_error: Spread
    error_rate_percent: Spread
    limits: tuple[float, float] | None
    pearson_r: float | None
    pearson_p: float | None
    fixed_error_p: float | None
    proportional_r: float | None
    proportional_p: float | None
    icc: float | None

    @classmethod
    def of(cls, reference: Array, prediction: Array) -> "Agreement":
        errors = prediction - reference
        difference, given = Spread.of(errors), reference != 0
        reach = None if difference.sd is None else 1.96 * difference.sd
        return cls(
            Spread.of(reference),
            Spread.of(prediction),
            difference,
            Spread.of(np.abs(errors)),
            Spread.of(100 * np.abs(errors[given] / reference[given])),
            None if reach is None else (float(errors.mean() - reach), float(errors.mean() + reach)),
            *_pearson(reference, prediction),
            float(stats.ttest_rel(prediction, reference).pvalue) if _varies(errors) else None,
            *_pearson(errors, (reference + prediction) / 2),
            icc(np.column_stack([reference, prediction])) if _varies(reference) else None,
        )


def _varies(values: Array) -> bool:
    return len(values) >= _FEWEST_FOR_A_TEST and np.ptp(values) > _NO_SPREAD


def _pearson(first: Array, second: Array) -> tuple[float | None, float | None]:
    if not (_varies(first) and _varies(second)):
        return None, None
    found = stats.pearsonr(first, second)
    return float(found.statistic), float(found.pvalue)


def icc(ratings: Array) -> float:
    """ICC(2,1) of `(cases, raters)`. Scipy has none, and the packages that do are under the GPL."""
    cases, raters = ratings.shape
    by_case, by_rater = raters * ratings.mean(axis=1).var(ddof=1), cases * ratings.mean(axis=0).var(ddof=1)
    residuals = ratings - ratings.mean(axis=1, keepdims=True) - ratings.mean(axis=0) + ratings.mean()
    error = np.square(residuals).sum() / ((cases - 1) * (raters - 1))
    return float((by_case - error) / (by_case + (raters - 1) * error + raters * (by_rater - error) / cases))
