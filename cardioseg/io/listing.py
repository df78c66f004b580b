"""What a source holds, as its headers tell: series and their phases. No description here can identify a patient."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Protocol

from cardioseg.cycle import Moment
from cardioseg.errors import InputError
from cardioseg.geometry.volume import Grid, Volume
from cardioseg.io.limits import check_scan
from cardioseg.io.regrid import squared

PATIENT_POSITIONS = frozenset(
    [f"{first}F{lying}" for first in "HF" for lying in ("S", "P", "DR", "DL")]
    + [f"{first}F{lying}" for first in "LR" for lying in ("S", "P")]
    + [f"{first}F{lying}" for first in "AP" for lying in ("DR", "DL")]
)
"""The defined terms of DICOM's PatientPosition. The supine ones end in S."""


class Voxels(Protocol):
    """One volume that has not been read yet. Both methods may raise an `InputError`."""

    def grid(self) -> Grid: ...

    def read(self) -> Volume: ...


@dataclass(frozen=True, eq=False)
class Phase:
    """One volume of a series.

    Attributes:
        number: Its place among the `count` phases of its series, from 1. The order is that of the R-R interval if the
            scan gives `percent` or `delay_ms`, and otherwise that of the files.
        percent: Its time in the R-R interval. All phases of a series have one, or none has.
        delay_ms: Its time after the R wave, where there is no `percent`.
        thickness_mm: Of its slices, where they overlap and so are thicker than their spacing tells.
    """

    voxels: Voxels = field(repr=False)
    number: int = 1
    count: int = 1
    percent: float | None = None
    delay_ms: float | None = None
    series_number: int | None = None
    patient_position: str | None = None
    thickness_mm: float | None = None

    @property
    def key(self) -> str:
        """What `phase=` takes: `75%`, `300ms` or `3`."""
        if self.percent is not None:
            return f"{self.percent:g}%"
        return str(self.number) if self.delay_ms is None else f"{self.delay_ms:g}ms"

    @property
    def label(self) -> str | None:
        """For people. None for a lone volume that states no phase."""
        if self.percent is not None:
            return f"{self.percent:g}% of R-R"
        if self.delay_ms is not None:
            return f"{abs(self.delay_ms):g} ms {'before' if self.delay_ms < 0 else 'after'} R"
        return f"{self.number} of {self.count}" if self.count > 1 else None

    @property
    def moment(self) -> Moment:
        return Moment(self.key, self.label or self.key, self.percent)

    @property
    def tags(self) -> Mapping[str, str]:
        position = self.patient_position if self.patient_position in PATIENT_POSITIONS else None
        stated: dict[str, object] = {
            "series_number": self.series_number,
            "phase": self.label,
            "patient_position": position,
        }
        stated["slice_thickness_mm"] = self.thickness_mm and f"{self.thickness_mm:g}"
        return {name: str(value) for name, value in stated.items() if value is not None}

    def read(self) -> Volume:
        """Read this phase alone, on an even grid with perpendicular axes."""
        check_scan(self.voxels.grid())
        try:
            volume = squared(self.voxels.read())
        except MemoryError as error:
            raise InputError("the scan does not fit into this computer's memory") from error
        return Volume(volume.array, volume.grid, tags=self.tags)


@dataclass(frozen=True, eq=False)
class Series:
    """One scan: an image file, a DICOM series, or several DICOM series that are the phases of one scan.

    Attributes:
        key: What `series=` takes: `5`; `5-14` for several series; `5a` and `5b` where a number is not unique.
        phases: Empty if it is `unusable`, which then says why.
        patient: Counted from 1 within the source, as is `study`.
        shape: Slices, rows and columns of the phase with the most slices.
        slice_mm: The greater of its slices' thickness and their usual distance.
        contrast: Whether the header names a contrast agent.
        derived: Whether the header calls it a reformat or other derived image.
        reason: In a chosen series, why it was preferred to others.
    """

    key: str
    phases: tuple[Phase, ...] = ()
    patient: int = 1
    study: int = 1
    shape: tuple[int, ...] = ()
    slice_mm: float = 0.0
    contrast: bool = False
    derived: bool = False
    unusable: str | None = None
    reason: str | None = None

    @property
    def gated(self) -> bool:
        return any(phase.percent is not None or phase.delay_ms is not None for phase in self.phases)

    def __str__(self) -> str:
        if self.unusable:
            return f"{self.key} ({self.unusable})"
        timing = f"{len(self.phases)} phases" if len(self.phases) > 1 else self.phases[0].label
        facts = [f"{self.shape[0]} slices of {self.slice_mm:.2g} mm", timing]
        facts += ["contrast" if self.contrast else None, "derived" if self.derived else None]
        return f"{self.key} ({', '.join(filter(None, facts))})"


def in_order(phases: Iterable[Phase]) -> tuple[Phase, ...]:
    """Sorted and numbered by percent or else delay. One that does not tell all the phases apart is dropped."""
    listed = list(phases)

    def distinct(times: list[float | None]) -> bool:
        return None not in times and len(set(times)) == len(times)

    if distinct([phase.percent for phase in listed]):
        listed = [replace(phase, delay_ms=None) for phase in listed]
    elif distinct([phase.delay_ms for phase in listed]):
        listed = [replace(phase, percent=None) for phase in listed]
    else:
        listed = [replace(phase, percent=None, delay_ms=None) for phase in listed]
    listed.sort(key=lambda phase: phase.percent or phase.delay_ms or 0)
    return tuple(replace(phase, number=number, count=len(listed)) for number, phase in enumerate(listed, start=1))
