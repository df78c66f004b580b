"""The slices of one phase as a volume: sorted, checked for gaps, and placed where they were taken."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from cardioseg.errors import InputError
from cardioseg.geometry.frame import Array, unit
from cardioseg.geometry.volume import Grid, Volume
from cardioseg.io.choice import THIN_MM
from cardioseg.io.dicom.headers import Slice, discreetly
from cardioseg.io.dicom.pixels import stored_frames
from cardioseg.io.regrid import evened

_SAME_PLACE_MM = 0.02
_ROUNDING_MM = 0.11  # some scanners write positions with one decimal
_GAP = 1.7  # in steps; one missing slice makes 2
_NEIGHBOURS = 4


class Stack:
    """Parallel slices of one size.

    Attributes:
        layers: The slices at each place, from the lowest along the normal. Several at one place should be copies.
        heights: Those places, in millimetres along the normal.
        in_plane: The steps to the next row and to the next column, as columns.
    """

    def __init__(self, slices: Sequence[Slice]) -> None:
        self.slices, self.plane = slices, slices[0].plane
        along_row, down_column = unit(np.reshape(self.plane.orientation, (2, 3)))
        self.in_plane = np.column_stack([down_column, along_row]) * self.plane.spacing
        self.normal = unit(np.cross(along_row, down_column))
        heights = np.array([own.position for own in slices]) @ self.normal
        order = np.argsort(heights, kind="stable")
        places = np.split(order, np.flatnonzero(np.diff(heights[order]) > _SAME_PLACE_MM) + 1)
        self.layers = [sorted((slices[index] for index in place), key=lambda own: own.order) for place in places]
        self.heights = heights[[place[0] for place in places]]

    @property
    def is_even(self) -> bool:
        even = np.linspace(self.heights[0], self.heights[-1], len(self.heights))
        return bool(np.abs(self.heights - even).max() <= _ROUNDING_MM)

    def grid(self) -> Grid:
        """Evenly spaced, and sheared if the gantry was tilted."""
        self._check_gaps()
        positions = np.array([layer[0].position for layer in self.layers])
        span, length = positions[-1] - positions[0], np.ptp(self.heights)
        aside = positions - positions[0] - np.outer((self.heights - self.heights[0]) / length, span)
        if (worst := np.linalg.norm(aside, axis=1).max()) > max(0.25 * min(self.plane.spacing), 2 * _ROUNDING_MM):
            raise InputError(f"the slices do not lie along one line: one is {worst:.1f} mm aside")
        count = len(self.layers) if self.is_even else round(length / self._new_step()) + 1
        steps = np.column_stack([span / (count - 1), self.in_plane])
        return Grid((count, *self.plane.shape), positions[0], steps)

    def read(self) -> Volume:
        grid, hu = self.grid(), self._hounsfield()
        return Volume(hu if self.is_even else evened(hu, self.heights, grid.shape[0]), grid)

    def _new_step(self) -> float:
        """The finer slices' step, unless that would pass thick slices off as thin ones."""
        steps = np.diff(self.heights)
        fine = np.quantile(steps, 0.25, method="lower")
        return float(steps.max() if steps.max() > max(THIN_MM, 1.5 * fine) else fine)

    def _check_gaps(self) -> None:
        """A gap is a step far wider than those on both sides, or one that the slices' numbers skip as well."""
        steps = np.diff(self.heights)
        if len(steps) < 2:
            raise InputError(f"slices are missing: this phase has only {len(self.layers)}")
        fine = np.quantile(steps, 0.25, method="lower")
        skips = np.abs(np.diff([sum(layer[0].order) for layer in self.layers]))
        usual_skip = np.median(skips[steps < _GAP * fine])
        for index in np.flatnonzero(steps >= _GAP * fine):
            sides = steps[max(index - _NEIGHBOURS, 0) : index], steps[index + 1 : index + 1 + _NEIGHBOURS]
            stands_out = steps[index] >= _GAP * max(np.median(side) for side in sides if len(side))
            if stands_out or 0 < _GAP * usual_skip <= skips[index]:
                raise InputError(
                    f"slices are missing or damaged: none lies between {self.heights[index]:.1f} and "
                    f"{self.heights[index + 1]:.1f} mm, where {fine:.2g} mm is the usual step; export the series again"
                )

    def _hounsfield(self) -> Array:
        whole = all(float(value).is_integer() for own in self.slices for value in own.rescale)
        hu = np.empty((len(self.layers), *self.plane.shape), np.int16 if whole else np.float32)
        filled = np.zeros(len(hu), bool)
        by_file: dict[Path, dict[int, tuple[int, Slice]]] = defaultdict(dict)
        for index, layer in enumerate(self.layers):
            for own in layer:
                by_file[own.path][own.frame] = index, own
        for path, frames in by_file.items():
            for frame, stored in _decodable(path, sorted(frames), self.plane.shape):
                index, own = frames[frame]
                values = stored * np.float32(own.rescale[0]) + np.float32(own.rescale[1])
                values = values.clip(-32768, 32767).astype(hu.dtype)
                if filled[index] and not np.array_equal(values, hu[index]):
                    raise InputError(
                        f"different images lie at {self.heights[index]:.1f} mm, and no tag tells them apart; "
                        "export one phase or reconstruction at a time"
                    )
                hu[index], filled[index] = values, True
        if not filled.all():
            lost = self.heights[~filled]
            raise InputError(
                f"{len(lost)} of {len(hu)} slices cannot be decoded, such as that at {lost[0]:.1f} mm: "
                "they are truncated or damaged, or compressed in an unknown way"
            )
        return hu


def _decodable(path: Path, frames: list[int], shape: tuple[int, int]) -> Iterator[tuple[int, Array]]:
    """A file's frames up to the first damaged one, for which a copy elsewhere may stand in."""
    with discreetly(), suppress(Exception):  # pydicom has no error of its own for a damaged file
        for frame, stored in zip(frames, stored_frames(path, frames), strict=False):
            yield frame, stored.reshape(shape)
