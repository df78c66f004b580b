"""Running a job on every phase of a scan, one phase in memory at a time."""

from collections.abc import Callable

from cardioseg.errors import InputError
from cardioseg.geometry.volume import Volume
from cardioseg.io.choice import phase_key
from cardioseg.io.images import ImageSource, checksum, find_series, read_ct
from cardioseg.io.listing import Series
from cardioseg.jobs import Progress
from cardioseg.measure.cycle import Combine, R, checksum_of_all


def chosen_scan(ct: ImageSource | Series, series: str | int | None, phase: str | float | None) -> Volume | Series:
    """A series if there are several phases to run, and otherwise the one volume."""
    if isinstance(ct, Volume):
        return read_ct(ct, series=series, phase=phase)
    found = ct if isinstance(ct, Series) else find_series(ct, series=series, phase=phase)
    return found if len(found.phases) > 1 else found.phases[0].read()


def phase_title(index: int, count: int) -> str:
    return f"Phase {index + 1} of {count}: "


def over_phases(
    scan: Volume | Series,
    job: Callable[[Volume, Progress], R],
    combine: Combine[R],
    progress: Progress,
    **pins: str | float | None,
) -> R:
    if isinstance(scan, Volume):
        if any(pin is not None for pin in pins.values()):
            raise InputError("a systolic or diastolic phase can be chosen only among several phases")
        return job(scan, progress)
    keys = {name: phase_key(scan.phases, pin) for name, pin in pins.items() if pin is not None}
    results: list[R] = []

    def told(stage: str, done: float) -> None:
        progress(phase_title(len(results), len(scan.phases)) + stage, (len(results) + done) / len(scan.phases))

    for phase in scan.phases:
        results.append(job(phase.read(), told))
    return combine([phase.moment for phase in scan.phases], results, keys)


def scan_checksum(scan: Volume | Series) -> str:
    """As a result of it would have."""
    return checksum(scan) if isinstance(scan, Volume) else checksum_of_all(checksum(p.read()) for p in scan.phases)
