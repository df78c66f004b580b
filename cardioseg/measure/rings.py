"""Sections of the root, at sub-voxel level, and finding the levels at which to take them."""

import numpy as np
from scipy import ndimage

from cardioseg.errors import UnmeasurableError
from cardioseg.geometry.curves import last_crossings, smoothed
from cardioseg.geometry.frame import Array, Frame, unit
from cardioseg.geometry.section import Section
from cardioseg.geometry.volume import Grid, Volume

ANNULUS_SMOOTHING_DEGREES = 12.0

_RAYS = 240
_STEP_MM = 0.25
_REACH_MM = 50.0
_SCOUT_MM = 1.0
_LEAST_AREA_MM2 = 50.0
_HIGHEST_WAIST_MM = 14
_SUDDEN_LOSS = 0.8
_AT_EDGE_SHARE = 0.15  # a label map that is cropped to its contents touches its edge too, but only briefly


def root_contour(root: Volume, plane: Frame, *, smoothing_degrees: float) -> Array:
    """The outline of the root mask in a plane, `(240, 3)`, anticlockwise from the plane's x axis.

    Holes and separate islands are ignored. The outline must be in sight of the plane's origin.
    """
    side = int(2 * _REACH_MM / _STEP_MM) + 1
    pixels = Grid.centred(plane, (side, side, 1), _STEP_MM)
    pixels = pixels.part((*pixels.box(root.grid.corners(), margin_mm=2)[:2], slice(None)))
    section = root.at(np.moveaxis(pixels.points()[..., 0], 0, -1))
    pieces, _ = ndimage.label(ndimage.binary_fill_holes(section >= 0.5))
    middle = pixels.to_index(plane.origin)[:2].round().astype(int)
    if not pixels.contains(plane.origin) or not pieces[tuple(middle)]:
        raise UnmeasurableError("the root is not labelled in this plane")
    section *= ndimage.binary_dilation(pieces == pieces[tuple(middle)], iterations=3)

    angles = np.linspace(0, 2 * np.pi, _RAYS, endpoint=False)
    rays = np.column_stack([np.cos(angles), np.sin(angles), np.zeros(_RAYS)])
    along = plane.to_lps(rays[:, None] * np.arange(0, _REACH_MM, _STEP_MM)[:, None])
    profiles = ndimage.map_coordinates(section, np.moveaxis(pixels.to_index(along)[..., :2], -1, 0), order=1)
    radii = last_crossings(profiles)[:, None] * _STEP_MM
    at_edge = ~root.grid.contains(plane.to_lps(rays * (radii + 0.1)))
    if np.isnan(radii).any() or ndimage.minimum_filter1d(at_edge, int(_AT_EDGE_SHARE * _RAYS), mode="wrap").any():
        raise UnmeasurableError("the root has no closed outline in this plane")
    return plane.to_lps(rays * smoothed(radii, smoothing_degrees / 360 * _RAYS, closed=True))


def section(root: Volume, plane: Frame, *, smoothing_degrees: float) -> Section:
    return Section(root_contour(root, plane, smoothing_degrees=smoothing_degrees), plane)


def _scout(root: Volume, plane: Frame, heights_mm: Array) -> tuple[Array, Array]:
    """Quick areas and centroids of parallel sections, on a coarse lattice. Where the root is missing they are NaN."""
    pixels = Grid.centred(plane.raised(heights_mm.mean()), (90, 90, 1), _SCOUT_MM)
    pixels = pixels.part((*pixels.box(root.grid.corners())[:2], slice(None)))
    places = np.moveaxis(pixels.points(), 0, -1).reshape(-1, 1, 3) + np.outer(
        heights_mm - heights_mm.mean(), plane.normal
    )
    shares = root.at(places)
    totals = np.where(shares.sum(axis=0) * _SCOUT_MM**2 > _LEAST_AREA_MM2, shares.sum(axis=0), np.nan)
    return totals * _SCOUT_MM**2, np.einsum("ph,phc->hc", shares, places) / totals[:, None]


def _course(centroids_lps: Array) -> Array:
    """The direction of the line through successive centroids."""
    if np.isnan(centroids_lps).any():
        raise UnmeasurableError("the root is not labelled this far up")
    return unit(np.polyfit(np.arange(len(centroids_lps)), centroids_lps, 1)[0])


def _near_best(scores: Array) -> Array:
    """Weights for candidates that score up to 1. Their mean does not jump when another becomes the best."""
    weights = (scores - 0.99).clip(0)
    return weights / weights.sum()


def widest_section(root: Volume, annulus: Frame, commissure_height_mm: float) -> Section:
    """The largest section that is parallel to the annulus and lies between it and the commissures."""
    heights = np.linspace(0.25, 0.95, 8) * commissure_height_mm
    areas = _scout(root, annulus, heights)[0]
    if np.isnan(areas).any():
        raise UnmeasurableError("the sinuses are not labelled")
    return section(root, annulus.raised(float(_near_best(areas / areas.max()) @ heights)), smoothing_degrees=1.5)


def waist(root: Volume, commissures: Frame) -> Section:
    """The section across the centreline where the root, from its commissures upwards, stops narrowing."""
    heights = np.arange(0, _HIGHEST_WAIST_MM + 7.0)
    areas, centroids = _scout(root, commissures, heights)
    # The labels end at a slant to these planes, so the highest sections may be only partly there.
    whole = int(np.argmax(np.append(~(areas[1:] > _SUDDEN_LOSS * areas[:-1]), True))) + 1
    searched = areas[: min(whole - 3, _HIGHEST_WAIST_MM + 1)]
    if whole < 6:
        raise UnmeasurableError("the root is not labelled above the commissures")
    level = int(np.argmax(searched < 1.015 * searched.min()))
    if level == len(searched) - 1:
        raise UnmeasurableError("the root has no waist above its commissures")
    # The aorta may bend just above the waist, so of the planes from level to square to it, the smallest is taken.
    course = _course(centroids[level : min(level + 7, whole)])
    normals = np.linspace(commissures.normal, course, 5)
    planes = [Frame.along(centroids[level], z=normal, x=commissures.axes[:, 0]) for normal in normals]
    areas = np.nan_to_num([_scout(root, plane, np.zeros(1))[0][0] for plane in planes], nan=np.inf)
    normal = _near_best(areas.min() / areas) @ normals
    return section(root, Frame.along(centroids[level], z=normal, x=commissures.axes[:, 0]), smoothing_degrees=8)


def section_across(root: Volume, level: Frame) -> Section:
    """The section square to the centreline where that crosses a plane.

    The outline in the given plane is slid along the centreline, because the labels may end just above it.
    """
    areas, centroids = _scout(root, level, np.linspace(-6, 3, 4))
    course = _course(centroids)
    if areas[-1] < 0.7 * areas[0]:
        raise UnmeasurableError("the root is not labelled this far up")
    outline = root_contour(root, Frame(centroids[2], level.axes), smoothing_degrees=8)
    across = Frame.along(centroids[2], z=course, x=level.axes[:, 0])
    return Section(outline - np.outer(across.height(outline), course), across)
