"""Measurements, findings and the result of a job."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import ClassVar, Literal, Self

import numpy as np

from cardioseg.anatomy import CHAMBERS, VALVE_STRUCTURES, Structure, ValveType
from cardioseg.choices import Choices
from cardioseg.cycle import Cycle
from cardioseg.errors import InputError, NotApplicableError
from cardioseg.geometry.frame import Array, Frame
from cardioseg.geometry.volume import Grid, Volume

Landmarks = Mapping[str, Array]

_SCAN_MARGIN_MM = 12.0


@dataclass(frozen=True)
class Measurement:
    """A value, or None and the reason. `path_lps` is the line or curve whose length was taken.

    `note` says what a reader must know to use the value. `cause` is the reason as a code, for programs, and `marks`
    are codes for what the note says. `also` holds further values that apply alike, as valve sizes may. In a cycle,
    `phase` is the key of the phase that it was taken from.
    """

    value: float | None
    unit: str = "mm"
    reason: str | None = None
    path_lps: Array | None = field(default=None, compare=False, repr=False)
    note: str | None = None
    cause: str | None = field(default=None, compare=False, repr=False)
    marks: tuple[str, ...] = ()
    also: tuple[float, ...] = ()
    phase: str | None = None


@dataclass(frozen=True)
class Finding:
    """Something that the reader must know. `code` is for programs and `message` for people.

    `withholds` names the landmarks and other parts of a valve that it puts in doubt. Values that rest on one are empty.
    """

    code: str
    message: str
    withholds: tuple[str, ...] = ()

    @property
    def clause(self) -> str:
        """The message, to stand within another sentence."""
        return self.message[:1].lower() + self.message[1:].removesuffix(".")


@dataclass(frozen=True, eq=False)
class Annulus:
    """Control points of the annulus contour. An edited contour overrides the segment and fixes the plane."""

    points_lps: Array
    edited: bool = False


@dataclass(frozen=True, eq=False)
class Scan:
    """What is known of a valve's CT.

    Attributes:
        grid: Its whole grid.
        voxels: Its voxels around the root.
        axes: The scanner's axes, as columns. They differ from LPS only once a turned scan has been hardened.
    """

    grid: Grid | None = None
    voxels: Volume | None = None
    axes: Array = field(default_factory=lambda: np.eye(3))

    @classmethod
    def around(cls, ct: Volume, labels: Volume, axes: Array | None = None) -> "Scan":
        """With room for pictures, and for labels that grow. Where there are none yet, that is the whole scan."""
        voxels = ct
        if labels.array.any():
            near = ct.part(ct.grid.box(labels.trimmed().grid.corners(), margin_mm=_SCAN_MARGIN_MM))
            voxels = Volume(near.array.copy(), near.grid)
        return cls(ct.grid, voxels, np.eye(3) if axes is None else axes)

    def require_voxels(self) -> Volume:
        if self.voxels is None:
            raise NotApplicableError("it needs the CT")
        return self.voxels

    def in_scanner(self, direction_lps: Array) -> Array:
        return direction_lps @ self.axes

    def moved(self, motion: Frame) -> "Scan":
        voxels = self.voxels and self.voxels.moved(motion)
        return Scan(self.grid and self.grid.moved(motion), voxels, motion.axes @ self.axes)


@dataclass(frozen=True)
class Provenance:
    """What a result was made from. Checksums are SHA-256; an image's is of its voxels and their positions."""

    job: str
    inputs: Mapping[str, str] = field(default_factory=dict)
    weights: Mapping[str, str] = field(default_factory=dict)
    settings: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Result:
    """What every job returns. A refused scan has findings and no `labels`.

    Attributes:
        ct_grid: The grid on which `labels.nii.gz` is written.
        automatic: If a reader has edited this result, what it was before.
        cycle: If the scan has several phases, their results. Labels and landmarks are then those of one chosen phase.
    """

    FOLDER: ClassVar[str]
    STRUCTURES: ClassVar[tuple[Structure, ...]]

    provenance: Provenance
    measurements: Mapping[str, Measurement] = field(repr=False)
    findings: tuple[Finding, ...] = ()
    labels: Volume | None = field(default=None, repr=False)
    ct_grid: Grid | None = field(default=None, repr=False)
    automatic: Self | None = field(default=None, repr=False, kw_only=True)
    cycle: Cycle | None = field(default=None, repr=False, kw_only=True)

    @property
    def edited(self) -> bool:
        return self.automatic is not None

    def is_edited(self, key: str) -> bool:
        """Whether a reader's edits have changed this measurement."""
        if self.automatic is None:
            return False
        now, before = self.measurements[key].value, self.automatic.measurements[key].value
        return now != before if now is None or before is None else abs(now - before) > 0.005

    @property
    def status(self) -> Literal["ok", "review", "refused"]:
        if self.labels is None:
            return "refused"
        return "review" if self.findings else "ok"

    def moved(self, motion: Frame) -> Self:
        """The same result after a rigid motion of the scan, which takes `point` to `motion.to_lps(point)`."""
        return replace(
            self,
            measurements={
                key: m if m.path_lps is None else replace(m, path_lps=motion.to_lps(m.path_lps))
                for key, m in self.measurements.items()
            },
            labels=self.labels and self.labels.moved(motion),
            ct_grid=self.ct_grid and self.ct_grid.moved(motion),
            automatic=self.automatic and self.automatic.moved(motion),
        )

    def save(self, case_folder: str | PathLike[str], *, label: str = "", overwrite: bool = False) -> Path:
        """Write the files into `valve` or `chambers` in the case's folder, all or none, and return that folder.

        `label` heads each page of the report. Only with `overwrite` does it displace another scan's or a reader's.
        """
        from cardioseg.report.folder import save  # files know about results, not the other way round

        return save(self, Path(case_folder), label, overwrite=overwrite)


def _moved(points: Landmarks, motion: Frame) -> Landmarks:
    return {name: motion.to_lps(point) for name, point in points.items()}


@dataclass(frozen=True, eq=False)
class ValveResult(Result):
    """The result of `segment_valve` or `measure_valve`. Labels are 1 root lumen, 2 RCC, 3 LCC and 4 NCC.

    `found_type` is the valve's type as the networks see it, if they have looked.
    """

    FOLDER = "valve"
    STRUCTURES = VALVE_STRUCTURES

    landmarks_lps: Landmarks = field(default_factory=dict, repr=False)
    coarse_landmarks_lps: Landmarks = field(default_factory=dict, repr=False)
    annulus: Annulus | None = field(default=None, repr=False)
    scan: Scan = field(default_factory=Scan, repr=False)
    choices: Choices = field(default_factory=Choices)
    found_type: ValveType | None = None

    @property
    def valve_type(self) -> ValveType | None:
        return self.choices.valve_type or self.found_type

    @property
    def edited(self) -> bool:
        return super().edited or self.edited_annulus_lps is not None

    @property
    def edited_annulus_lps(self) -> Array | None:
        """The annulus contour, if it is the reader's."""
        return self.annulus.points_lps if self.annulus and self.annulus.edited else None

    def moved(self, motion: Frame) -> Self:
        return replace(
            super().moved(motion),
            scan=self.scan.moved(motion),
            landmarks_lps=_moved(self.landmarks_lps, motion),
            coarse_landmarks_lps=_moved(self.coarse_landmarks_lps, motion),
            annulus=self.annulus and replace(self.annulus, points_lps=motion.to_lps(self.annulus.points_lps)),
        )


@dataclass(frozen=True)
class Body:
    height_cm: float
    weight_kg: float

    @classmethod
    def of(cls, height_cm: float | None, weight_kg: float | None) -> "Body | None":
        """None if neither is given. The ranges catch metres, inches, grams and the two swapped."""
        if height_cm is None and weight_kg is None:
            return None
        if height_cm is None or weight_kg is None:
            raise InputError("height and weight must be given together")
        if not (45 <= height_cm <= 250 and 2 <= weight_kg <= 400 and 8 <= weight_kg / (height_cm / 100) ** 2 <= 100):
            raise InputError(f"no body is {height_cm:g} cm tall and weighs {weight_kg:g} kg; check the units")
        return cls(float(height_cm), float(weight_kg))

    @property
    def surface_area_m2(self) -> float:
        """By Mosteller's formula."""
        return float((self.height_cm * self.weight_kg / 3600) ** 0.5)


@dataclass(frozen=True, eq=False)
class ChambersResult(Result):
    """The result of `segment_chambers`. Labels are 1 LV, 2 RV, 3 LA and 4 RA; mappings are by `lv`, `rv`, `la`, `ra`.

    Attributes:
        points_lps: The points that were given, `(n, 3)`.
        strays: The indices of those that were left out, because they cannot be on the border.
        hints_lps: Where one more point would help most.
        withheld: Why a chamber has no volume, unless that is the scan's edge.
        ct: The scan, for the report's pictures.
    """

    FOLDER = "chambers"
    STRUCTURES = CHAMBERS

    points_lps: Mapping[str, Array] = field(default_factory=dict, repr=False)
    strays: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    hints_lps: Mapping[str, Array] = field(default_factory=dict, repr=False)
    withheld: Mapping[str, str] = field(default_factory=dict)
    body: Body | None = None
    ct: Volume | None = field(default=None, repr=False)

    @property
    def shape_only(self) -> bool:
        return self.provenance.settings.get("shape_only") == "true"

    def moved(self, motion: Frame) -> Self:
        points, hints = _moved(self.points_lps, motion), _moved(self.hints_lps, motion)
        return replace(super().moved(motion), points_lps=points, hints_lps=hints)
