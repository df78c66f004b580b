"""Cusps as curved sheets between their hinge lines and free margins, and the calcium on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from cardioseg.geometry.frame import Array, unit
from cardioseg.geometry.volume import Grid
from cardioseg.simulation.fields import Field, Rng, Texture
from cardioseg.simulation.wall import Wall
from cardioseg.tensors import to_array, to_tensor

_SPACING_MM = 0.45
_REACH_MM = 2.6
ACROSS = np.sin(np.linspace(-np.pi / 2, np.pi / 2, 121))


@dataclass(frozen=True, eq=False)
class Leaflet:
    """A cusp's mid-surface, `(across, up, 3)`: row `[:, 0]` is the hinge line and `[:, -1]` the free margin."""

    surface: Array
    thickness_mm: float

    def core(self) -> Array:
        """The surface less half a thickness at the margin, so that the rounded tissue ends on the margin itself."""
        left = np.linalg.norm(np.diff(self.surface, axis=1), axis=-1)[:, ::-1].cumsum(axis=1)[:, ::-1]
        rows = np.arange(self.surface.shape[1])
        last = [np.interp(-self.thickness_mm / 2, -np.append(lengths, 0), rows) for lengths in left]
        where = np.broadcast_arrays(np.arange(len(left))[:, None], np.outer(last, rows / rows[-1]))
        return np.stack([ndimage.map_coordinates(self.surface[..., i], where, order=1) for i in range(3)], axis=-1)


def random_leaflets(
    rng: Rng, wall: Wall, *, opening: float, thickness_mm: Array, parting: float, hug: float = 1.0
) -> list[Leaflet]:
    """Make one leaflet a sinus.

    Args:
        rng: The source of randomness.
        wall: The root that carries the leaflets.
        opening: From 0, closed, to 1, an orifice that is nearly round.
        thickness_mm: One value for each leaflet.
        parting: The distance between closed mid-surfaces, in thicknesses. At 1 they just touch.
        hug: From 1 up, how far closed leaflets stay together below their margins.
    """
    top = np.mean([max(s.commissure_heights_mm) if wall.fusion else s.commissure_heights_mm for s in wall.sinuses])
    meeting = np.append(wall.profile[5, 3:] + rng.normal(size=2) * 0.7, top * rng.uniform(0.3, 0.74))
    sag, raised = rng.uniform(0.25, 1.05), top * rng.uniform(0.76, 0.98)
    if wall.fusion:
        return _two_leaflets(
            rng, wall, _Pose(meeting, sag, raised, opening, parting * thickness_mm[0] / 2, hug), thickness_mm
        )
    leaflets = []
    for sinus, thickness in zip(wall.sinuses, thickness_mm, strict=True):
        own_opening = float(np.clip(opening * rng.uniform(0.85, 1.15), 0, 1))
        own_meeting = meeting + [0, 0, rng.normal() * 0.4]
        pose = _Pose(own_meeting, sag * rng.uniform(0.85, 1.15), raised, own_opening, parting * thickness / 2, hug)
        leaflets.append(Leaflet(_surface(wall.hinge(sinus, ACROSS), ACROSS, pose), float(thickness)))
    return leaflets


class _Pose(NamedTuple):
    """Closed, the margin's middle is `gap` short of `meeting`. Open, it is at the height `raised`."""

    meeting: Array
    sag: float
    raised: float
    opening: float
    gap: float
    hug: float


def _two_leaflets(rng: Rng, wall: Wall, pose: _Pose, thickness_mm: Array) -> list[Leaflet]:
    """The conjoined leaflet is given as its two halves. It opens less than the other, to a fish's mouth."""
    assert wall.fusion
    index = wall.fusion.index
    first, second, third = (wall.hinge(wall.sinuses[(index + i) % 3], ACROSS) for i in range(3))
    meeting = pose.meeting + (third[[0, -1]].mean(axis=0) - pose.meeting) * [1, 1, 0] * rng.uniform(0, 0.6)
    openings = np.minimum(pose.opening * rng.uniform([0.35, 0.6], [0.85, 1.05]), 1)
    stiff, free = (pose._replace(meeting=meeting, opening=opening) for opening in openings)
    across = np.concatenate([ACROSS - 1, ACROSS[1:] + 1]) / 2
    conjoined = _surface(np.vstack([first, second[1:]]), across, stiff, cornered=False)
    surfaces = conjoined[: len(first)], conjoined[-len(second) :], _surface(third, ACROSS, free, cornered=False)
    return [Leaflet(surfaces[(i - index) % 3], float(thickness)) for i, thickness in enumerate(thickness_mm)]


def _surface(hinge: Array, u: Array, pose: _Pose, *, cornered: bool = True) -> Array:
    """Between two neighbours a closed margin has a corner in its middle. Against one, it is an arc."""
    meeting, sag, raised, opening, gap, hug = pose
    side = np.abs(u)[:, None]
    commissure = np.where(u[:, None] < 0, hinge[0], hinge[-1])
    ends = unit((hinge[[0, -1]] - meeting) * [1, 1, 0])
    outward = unit(np.cross(ends[1] - ends[0], [0, 0, 1]))

    closed = meeting + (commissure - meeting) * np.hstack([side, side, side**1.5])
    if not cornered:
        closed += (hinge[[0, -1]].mean(axis=0) - meeting) * [1, 1, 0] * (side**2 - side)
    closed += outward * (gap / np.sin(np.pi / 3) * (1 - side**8) + 0.35 * np.exp(-((side / 0.12) ** 2)))
    reach = np.interp(u, [-1, 1], np.linalg.norm(hinge[[0, -1], :2], axis=1)) * (1 - 0.22 * (1 - u**2))
    rim = np.column_stack([reach[:, None] * unit(hinge[:, :2]), raised + (commissure[:, 2] - raised) * u**2])
    margin = closed + opening * (rim - closed)

    # Each line from hinge to margin is a conic. Its control point lies under the margin when closed,
    # which makes the belly and the upright coaptation zone, and near the chord when open.
    under = margin + (hinge - margin) * np.hstack([0.06 * (1 - side), 0.06 * (1 - side), sag * (1 - 0.35 * side)])
    control = under + opening**0.7 * (margin + (hinge - margin) * [0.4, 0.4, 0.55] - under)
    v = np.linspace(0, 1, 64)[None, :, None]
    weight = 1 + (hug - 1) * max(1 - 3 * opening, 0)
    v = v if weight == 1 else v - 0.1 * (1 - 1 / weight) * np.sin(2 * np.pi * v)  # keeps the rows evenly spaced
    shares = (1 - v) ** 2, 2 * weight * v * (1 - v), v**2
    return (shares[0] * hinge[:, None] + shares[1] * control[:, None] + shares[2] * margin[:, None]) / sum(shares)


class Thickening(NamedTuple):
    """What a half thickness gains: where each leaflet lies on the next, at the hinges, and at Arantius's nodules."""

    seams_mm: Sequence[float] = ()
    hinge_mm: float = 0.0
    nodule_mm: float = 0.0


EVEN = Thickening()


def leaflet_field(
    rng: Rng, wall: Wall, leaflets: list[Leaflet], calcium_mm3: float, thickening: Thickening
) -> tuple[Field, Field]:
    """Store the leaflets on a grid.

    Returns:
        A field of the distance to the nearest mid-surface, that leaflet's half thickness, the signed distance to
        calcium and the fraction of the way from hinge to margin; and a field of each leaflet's share of a point.
    """
    cores = np.stack([leaflet.core() for leaflet in leaflets])
    cloud = cores.reshape(-1, 3)
    grid = Grid.around(cloud, np.eye(3), _SPACING_MM, margin_mm=_REACH_MM + 1)
    touched = np.zeros(grid.shape, bool)
    touched[tuple(grid.to_index(cloud).round().astype(int).T)] = True
    band = ndimage.maximum_filter(touched, 9 if calcium_mm3 == 0 else 11)
    points = grid.points()[:, band]
    gap, nearest = KDTree(cloud, leafsize=32, balanced_tree=False, compact_nodes=False).query(points.T, eps=0.03)
    owner, column, row = np.unravel_index(nearest, cores.shape[:3])
    up = row / (cores.shape[2] - 1)

    half = np.array([leaflet.thickness_mm / 2 for leaflet in leaflets])
    own_half, on_raphe = half[owner], np.zeros(len(gap))
    if wall.fusion and wall.fusion.has_raphe:
        raphe = cores[wall.fusion.index, -1, : int(cores.shape[2] * rng.uniform(0.6, 1))]
        on_raphe = np.exp(-((KDTree(raphe).query(points.T)[0] / 1.8) ** 2))
        own_half = np.minimum(own_half + rng.uniform(0.1, 1.1) * on_raphe, 1.7)

    for index, seam_mm in enumerate(thickening.seams_mm):
        if seam_mm > 0:
            (first, second), rows = cores[[index, (index + 1) % 3]], slice(int(rng.uniform(15, 45)), None, 4)
            sides = first[60::2, rows], second[60::-2, rows]
            seam = ((sides[0] + sides[1]) / 2)[np.linalg.norm(sides[0] - sides[1], axis=-1) < 4.5]
            near = np.exp(-((KDTree(seam.reshape(-1, 3)).query(points.T, distance_upper_bound=4)[0] / 1.8) ** 2))
            own_half = np.minimum(own_half + seam_mm * near, 1.7)

    at_nodule = np.exp(-((ACROSS[column] / 0.15) ** 2) - ((1 - up) / 0.15) ** 2)
    added = thickening.hinge_mm * np.exp(-((up / 0.12) ** 2)) + thickening.nodule_mm * at_nodule
    own_half = np.minimum(own_half + added, 1.7)

    calcium = np.full(len(gap), _REACH_MM)
    if calcium_mm3 > 0:
        # Nodules grow on the belly, mostly towards the aorta, and one cusp usually bears more than the others.
        lumps = to_array(Texture.random(rng, rng.uniform(1.4, 2.4))(to_tensor(points)))
        above = points[2] - cloud[nearest, 2]
        score = lumps + rng.normal(size=len(leaflets))[owner] * 0.4 - (gap / 1.5) ** 2 + 0.4 * above - 2.5 * up**4
        score -= 3 * (to_array(wall.distance(to_tensor(points))) + 0.5).clip(0)
        score += 1.5 * on_raphe
        # The smoothing below takes about a tenth of the volume off again.
        level = np.quantile(score, max(1 - 1.1 * calcium_mm3 / grid.voxel_mm3 / len(score), 0.5))
        calcium = np.minimum(level - score, _REACH_MM)

    def spread(values: Array, elsewhere: float) -> Array:
        full = np.full(grid.shape, elsewhere, np.float32)
        full[band] = values
        return full

    sheets = [
        spread(np.minimum(gap, _REACH_MM), _REACH_MM),
        spread(own_half, half.mean()),
        ndimage.uniform_filter(spread(calcium, _REACH_MM), 3),
        spread(up, 0),
    ]
    return Field.of(sheets, grid), Field.of([spread(owner == i, 0) for i in range(len(leaflets))], grid)
