"""Polylines, as arrays of shape `(points, coordinates)`."""

import numpy as np
from scipy import ndimage
from scipy.interpolate import CubicSpline

from cardioseg.geometry.frame import Array


def distances_along(curve: Array) -> Array:
    """The length of the curve up to each of its points."""
    return np.append(0, np.linalg.norm(np.diff(curve, axis=0), axis=1).cumsum())


def length(curve: Array) -> float:
    return float(distances_along(curve)[-1])


def at_fractions(curve: Array, fractions: Array) -> Array:
    """The points that lie these fractions of the way along the curve."""
    walked = distances_along(curve)
    return np.column_stack([np.interp(fractions * walked[-1], walked, values) for values in curve.T])


def smoothed(curve: Array, sigma: float, *, closed: bool = False) -> Array:
    """Smooth over `sigma` points without shrinking the curve. An open curve keeps its ends."""

    def blur(values: Array) -> Array:
        if closed:
            return ndimage.gaussian_filter1d(values, sigma, axis=0, mode="wrap")
        reach = int(4 * sigma + 1)
        padded = np.pad(values, ((reach, reach), (0, 0)), mode="reflect", reflect_type="odd")
        return ndimage.gaussian_filter1d(padded, sigma, axis=0)[reach:-reach]

    once = blur(curve)
    return once + blur(curve - once)


def closed_spline(controls: Array, count: int = 360) -> Array:
    """The smooth loop through control points. A point that repeats the one before it is passed over."""
    controls = controls[np.linalg.norm(controls - np.roll(controls, 1, axis=0), axis=1) > 1e-3]
    loop = np.vstack([controls, controls[:1]])
    walked = distances_along(loop)
    return CubicSpline(walked, loop, bc_type="periodic")(np.linspace(0, walked[-1], count, endpoint=False))


def last_crossings(profiles: Array, level: float = 0.5) -> Array:
    """For each row, the fractional index at which it last falls below `level`; NaN if it never does."""
    falls = (profiles[:, :-1] >= level) & (profiles[:, 1:] < level)
    rows, index = np.arange(len(profiles)), falls.shape[1] - 1 - falls[:, ::-1].argmax(axis=1)
    before, after = profiles[rows, index], profiles[rows, index + 1]
    return np.where(falls.any(axis=1), index + (before - level) / np.maximum(before - after, 1e-9), np.nan)
