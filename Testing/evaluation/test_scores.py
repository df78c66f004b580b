import statistics

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from cardioseg.evaluation.metrics import match, on_one_grid
from cardioseg.evaluation.statistics import Agreement, icc
from cardioseg.geometry.volume import Grid, Volume

SPACING = (0.7, 0.5, 0.4)
GRID = Grid((24, 26, 28), np.array([5.0, -7, 100]), np.diag(SPACING))


@given(st.integers(0, 1000))
def test_dice_and_distances_are_those_of_itk(seed):
    rng = np.random.default_rng(seed)
    masks = [np.pad(ndimage.gaussian_filter(rng.normal(size=(20, 22, 24)), 3) > 0, 2) for _ in range(2)]
    images = [sitk.GetImageFromArray(mask.astype(np.uint8)) for mask in masks]
    for image in images:
        image.SetSpacing(SPACING[::-1])
    overlap = sitk.LabelOverlapMeasuresImageFilter()
    overlap.Execute(*images)
    surfaces = [sitk.BinaryContour(image, fullyConnected=False) for image in images]
    maps = [sitk.SignedMaurerDistanceMap(own, squaredDistance=False, useImageSpacing=True) for own in surfaces]
    missed, added = (
        sitk.GetArrayFromImage(distances)[sitk.GetArrayFromImage(start) > 0].clip(0)
        for start, distances in zip(surfaces, maps[::-1], strict=True)
    )
    mean, percentile = np.append(missed, added).mean(), max(np.percentile(own, 95) for own in (missed, added))
    found = match(*masks, Volume(masks[0], GRID))
    assert found == pytest.approx((overlap.GetDiceCoefficient(), mean, added.max(), percentile), abs=1e-4)


def test_hausdorff_runs_from_the_prediction_and_a_cut_is_no_surface():
    long, short = np.zeros((2, *GRID.shape), bool)
    long[2:22, 8:14, 8:14] = short[2:12, 8:14, 8:14] = True
    on = Volume(long, GRID)
    assert match(short, long, on).hausdorff_mm == pytest.approx(10 * 0.7)
    assert match(long, short, on).hausdorff_mm == pytest.approx(2 * 0.4)
    assert match(short, long, on, lambda points: points[..., 0] < 5 + 8 * 0.7) == (1, 0, 0, 0)
    assert match(long, long & False, on) == pytest.approx((0, np.nan, np.nan, np.nan), nan_ok=True)


def test_a_prediction_beyond_the_references_grid_counts():
    reference = Volume(np.ones((4, 4, 4), np.uint8), GRID.part(np.s_[:4, :4, :4]))
    wanted, found = on_one_grid(reference, Volume(np.ones((12, 4, 4), np.uint8), GRID.part(np.s_[:12, :4, :4])))
    assert match(wanted.array > 0, found.array > 0, wanted).dice == pytest.approx(0.5)


def test_the_icc_of_shrout_and_fleiss():
    ratings = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]
    assert icc(np.array(ratings)) == pytest.approx(0.29, abs=0.001)


def test_agreement_on_students_sleep_data():
    """The paired test of these has t = 4.0621 and p = 0.002833."""
    first = np.array([0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0])
    second = np.array([1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4])
    found = Agreement.of(first, second)
    assert (found.difference.mean, found.difference.sd, found.absolute_error.se) == pytest.approx(
        (1.58, 1.23, 0.389), abs=1e-3
    )
    assert found.fixed_error_p == pytest.approx(0.002833, abs=1e-6)
    assert found.limits == pytest.approx((1.58 - 2.411, 1.58 + 2.411), abs=1e-3)
    assert found.pearson_r == pytest.approx(statistics.correlation(first, second))
    assert found.proportional_r == pytest.approx(statistics.correlation(second - first, first + second))
    assert found.error_rate_percent.n == 9


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("values", [[], [3.0], [3.0, 4.0], [3.0, 3.0, 3.0]])
def test_too_few_or_equal_values_give_no_statistic(values):
    found = Agreement.of(np.array(values), np.array(values) + 1)
    assert (found.pearson_r, found.fixed_error_p, found.proportional_r, found.icc) == (None,) * 4
    assert found.difference.mean == (1 if values else None)
