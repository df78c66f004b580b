"""Finding a data set's labelled scans. Nothing is read here but each `result.json`."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from cardioseg.datasets import whole_hearts
from cardioseg.errors import InputError
from cardioseg.geometry.volume import Volume
from cardioseg.io import case
from cardioseg.io.images import find_series
from cardioseg.io.review import Review
from cardioseg.jobs import JOBS

_SCANS = (case.CT, "ct.nii", "ct.nrrd", "ct.mha")
_ONLY_CASE = "case"


@dataclass(frozen=True)
class Entry:
    """One job's labels for one scan, or for one of its phases.

    Attributes:
        case: The name of the case's folder.
        labels: A job's folder or another convention's labels; None if the case has none for any job.
        phase: Its index in the scan, and how many the result has.
        role: `systole` or `diastole`, if it was chosen as that.
        is_extra: Whether it is a phase that was neither chosen nor corrected.
        verdict: Why its own `result.json` rules it out, if so.
    """

    case: str
    job: str
    labels: Path | None
    scan: Path | None
    phase: tuple[int, int] | None = None
    role: str | None = None
    is_extra: bool = False
    verdict: str | None = None

    @property
    def name(self) -> str:
        return f"{self.case}/{self.labels.name}" if self.phase and self.labels else self.case

    @property
    def why_unused(self) -> str | None:
        """Why it is neither learned from nor a reference, though nothing is wrong with its files."""
        return "it is a phase that was neither chosen nor corrected" if self.is_extra else self.verdict

    @property
    def is_unreviewed(self) -> bool:
        """Whether it is an automatic result. A verdict on several phases stands in the folder above theirs."""
        return self.labels is not None and _is_unreviewed(self.labels.parent if self.phase else self.labels)

    def read_ct(self) -> Volume:
        if self.scan is None:
            raise InputError(f"it has no {case.CT}")
        phases, (index, count) = find_series(self.scan).phases, self.phase or (0, 1)
        if len(phases) != count:
            raise InputError(f"its scan has {len(phases)} phases, and its labels are of {count}")
        return phases[index].read()


def find_entries(folder: Path, job: str, *, predicted: bool = False) -> list[Entry]:
    """In the order of their names. A case's own folder serves as a data set of one.

    Where a case has another convention's labels and an automatic result too, the second counts only as `predicted`.
    """
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder")
    if any((folder / name).is_dir() for name in JOBS):
        return list(_of_case(_ONLY_CASE, folder, job, predicted))
    cases = sorted(own for own in folder.iterdir() if own.is_dir() and not own.name.startswith("."))
    entries = [entry for own in cases for entry in _of_case(own.name, own, job, predicted)]
    if job == "chambers":
        entries += [Entry(name, job, labels, scan) for name, (scan, labels) in whole_hearts.mmwhs_cases(folder).items()]
    return entries


def _is_unreviewed(labels: Path) -> bool:
    summary = case.find_summary(labels)
    return summary is not None and not case.effort_in(labels, summary)


def _of_case(name: str, folder: Path, job: str, predicted: bool) -> Iterator[Entry]:
    scan = next((folder / file for file in _SCANS if (folder / file).is_file()), None)
    sources = {each: folder / each if (folder / each).is_dir() else None for each in JOBS}
    if (ours := sources["chambers"]) is None or (not predicted and _is_unreviewed(ours)):
        sources["chambers"] = whole_hearts.totalsegmentator_labels(folder) or ours
    if (labels := sources[job]) is None:
        if not any(sources.values()):
            yield Entry(name, job, None, scan, verdict=None if scan else f"it has no {case.CT} and no {job} folder")
        return
    summary = case.find_summary(labels) or {}
    review, verdict = Review.of(summary), None
    if review and review.state == "excluded":
        verdict = "a reader has excluded it"
    elif summary.get("status") == "refused":
        verdict = "its scan was refused"
    if "phases" not in summary:
        yield Entry(name, job, labels, scan, verdict=verdict)
    roles = {key: role for role, key in summary.get("chosen_phases", {}).items()}
    for index, phase in enumerate(summary.get("phases", [])):
        own, role = labels / phase["folder"], roles.get(phase["key"])
        extra = role is None and _is_unreviewed(own)
        yield Entry(name, job, own, scan, (index, len(summary["phases"])), role, extra, verdict)
