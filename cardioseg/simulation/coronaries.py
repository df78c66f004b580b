"""The first few centimetres of both coronary arteries, in root coordinates."""

import numpy as np

from cardioseg.geometry.frame import Array, unit
from cardioseg.geometry.volume import Grid
from cardioseg.simulation.fields import Field, Rng, draw_tube
from cardioseg.simulation.wall import Wall

_REACH_MM = 3.5


def random_coronaries(rng: Rng, wall: Wall, flare: float) -> tuple[Field, Array]:
    """Return the signed distance to the arteries, and the lower edges of the right and left ostium.

    `flare`, from 1 up, widens their mouths into funnels.
    """
    tubes, ostia = [], []
    for sinus, calibre, turns in (
        (wall.sinuses[0], rng.uniform(1.2, 2.3), [-1]),
        (wall.sinuses[1], rng.uniform(1.7, 2.9), [-1, 1]),
    ):
        angle = sinus.angle(np.array(sinus.ostium[0]))
        mouth = flare * calibre * rng.uniform(1.05, 1.55)
        height = np.array(sinus.ostium[1] + mouth)
        outward, sideways = np.array([np.cos(angle), np.sin(angle), 0]), np.array([-np.sin(angle), np.cos(angle), 0])
        heading = unit(outward + sideways * rng.normal(-0.1, 0.35) + [0, 0, rng.normal(0.05, 0.3)])
        start = wall.point(angle, height)
        trunk = start + np.outer([-0.5, 3, rng.uniform(6, 14)], heading)
        tubes.append((trunk, [mouth, calibre, calibre]))
        ostia.append(_lower_edge(wall, angle, float(height), trunk, mouth, calibre))
        for turn in turns:
            goal = unit(0.45 * outward + 0.6 * turn * sideways + rng.normal([0, 0, -0.7], 0.25))
            steps = unit(heading + np.outer([0.6, 1.5, 4, 8], goal)) * 6.5
            branch = trunk[-1] + np.vstack([np.zeros(3), steps.cumsum(axis=0)])
            tubes.append((branch, list(calibre * np.linspace(0.9, 0.65, 5))))

    grid = Grid.around(np.vstack([path for path, _ in tubes]), np.eye(3), 0.9, margin_mm=_REACH_MM + 5)
    distance = np.full(grid.shape, _REACH_MM, np.float32)
    for path, radii in tubes:
        draw_tube(distance, grid, path, radii, reach_mm=_REACH_MM)
    return Field.of([distance], grid), np.array(ostia)


def _lower_edge(wall: Wall, angle: Array, height: float, trunk: Array, mouth: float, calibre: float) -> Array:
    """Walk down the wall from the middle of the mouth to where it leaves the artery."""
    trail = wall.point(angle, height - np.arange(0, 8, 0.05))
    along = np.linspace(0, 1, 20)
    axis, radii = trunk[0] + np.outer(along, trunk[1] - trunk[0]), mouth + along * (calibre - mouth)
    outside = (np.linalg.norm(trail[:, None] - axis, axis=-1) > radii).all(axis=1)
    return trail[outside.argmax()]
