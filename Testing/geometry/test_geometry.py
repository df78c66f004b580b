import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from cardioseg.geometry.curves import at_fractions, closed_spline, last_crossings, length, smoothed
from cardioseg.geometry.frame import Frame, plane_fitting, plane_through
from cardioseg.geometry.sheet import Sheet
from cardioseg.geometry.volume import Grid, Volume

generators = st.integers(0, 2**32).map(np.random.default_rng)


def any_frame(rng):
    return Frame(rng.normal(size=3) * 200, Rotation.from_quat(rng.normal(size=4)).as_matrix())


def any_grid(rng):
    return Grid.centred(any_frame(rng), tuple(rng.integers(6, 12, 3)), rng.uniform(0.3, 3, 3) * rng.choice([-1, 1], 3))


@given(generators)
def test_a_grid_and_its_parts_agree_on_where_voxels_are(rng):
    grid, box = any_grid(rng), np.s_[1:5, ::2, 2:]
    points = np.moveaxis(grid.points(), 0, -1)
    assert grid.to_index(points[1, 2, 3]) == pytest.approx([1, 2, 3], abs=1e-3)
    assert np.moveaxis(grid.part(box).points(), 0, -1) == pytest.approx(points[box], abs=1e-3)
    assert grid.binned(2).origin == pytest.approx(points[:2, :2, :2].mean(axis=(0, 1, 2)), abs=1e-3)


@given(generators)
def test_a_grid_around_points_holds_them(rng):
    points = rng.normal(size=(5, 3)) * 30
    grid = Grid.around(points, any_frame(rng).axes, 1.3, margin_mm=0, multiple=8)
    assert grid.contains(points).all()
    assert not any(side % 8 for side in grid.shape)


@given(generators)
def test_labels_keep_their_place_on_a_flipped_and_permuted_grid(rng):
    grid = any_grid(rng)
    labels = Volume(rng.integers(0, 5, grid.shape, np.uint8), grid)
    flipped = grid.part(np.s_[::-1, :, :])
    other = Grid(flipped.shape[::-1], flipped.origin, flipped.steps[:, ::-1])
    assert np.array_equal(labels.nearest_on(other).array, labels.array[::-1].T)


@given(generators)
def test_a_plane_holds_its_corners_and_faces_the_given_side(rng):
    corners, above = rng.normal(size=(3, 3)) * 20, rng.normal(size=3) * 20
    plane = plane_through(corners, above_lps=above)
    assert plane.height(corners) == pytest.approx(0, abs=1e-8)
    assert plane.height(above) > 0
    assert np.linalg.det(plane.axes) == pytest.approx(1)
    assert plane_fitting(corners, like=plane).axes == pytest.approx(plane.axes)


@given(st.floats(5, 20), st.integers(8, 30))
def test_a_spline_through_points_of_a_circle_has_its_perimeter(radius, count):
    angles = np.linspace(0, 2 * np.pi, count + 1)  # the last point repeats the first, as some tools write it
    controls = radius * np.column_stack([np.cos(angles), np.sin(angles)])
    assert length(np.vstack([spline := closed_spline(controls), spline[0]])) == pytest.approx(
        2 * np.pi * radius, rel=2e-3
    )


@given(generators)
def test_smoothing_keeps_an_open_curves_ends(rng):
    curve = rng.normal(size=(40, 3)).cumsum(axis=0)
    assert smoothed(curve, 3)[[0, -1]] == pytest.approx(curve[[0, -1]])
    assert length(smoothed(curve, 3)) < length(curve)


def test_fractions_go_by_length_and_crossings_by_the_last_fall():
    assert at_fractions(np.array([[0, 0], [1, 0], [1, 3]]), np.array([0.5]))[0] == pytest.approx([1, 1])
    crossings = last_crossings(np.array([[1, 0, 1, 0.75, 0.25], [1, 1, 1, 1, 1]]))
    assert crossings == pytest.approx([3.5, np.nan], nan_ok=True)


def test_a_sheet_runs_through_the_middle_of_a_curved_slab():
    points = np.random.default_rng(0).uniform([-8, -8, 8], [8, 8, 16], (60000, 3))
    slab = points[np.abs(np.linalg.norm(points, axis=1) - 15) < 0.7]
    surface = Sheet.fit(Frame(np.zeros(3), np.eye(3)), slab).lift(np.array([[0.0, 0], [5, -3], [-6, 2]]))
    assert np.linalg.norm(surface, axis=1) == pytest.approx(15, abs=0.1)
