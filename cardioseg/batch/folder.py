"""A batch's folder: how its cases stand, and their review."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike
from pathlib import Path

from cardioseg.batch import layout
from cardioseg.batch.cases import case_folder
from cardioseg.batch.outcome import DOUBTFUL, STATUSES, Outcome, overall, read_outcomes
from cardioseg.batch.publish import publish
from cardioseg.batch.sources import find_cases
from cardioseg.errors import InputError
from cardioseg.geometry.volume import Volume
from cardioseg.io import case
from cardioseg.io.files import write_whole
from cardioseg.io.listing import Series
from cardioseg.io.review import Review, is_corrected
from cardioseg.report.folder import save
from cardioseg.results import Result

_FORMAT = 1


class Batch:
    """Everything is read from the folder when it is asked for, so a batch can be reviewed while it runs.

    A review changes the case's `result.json`, the cohort's table and the index. It returns remarks for the user,
    such as that the table was open in Excel.

    Attributes:
        names: The cases, in the order of the table.
        jobs: `valve`, `chambers` or both.
        source: The folder or list that the batch was last run on.
    """

    def __init__(self, folder: Path, names: Sequence[str], jobs: Sequence[str], source: Path) -> None:
        self.folder, self.names, self.jobs, self.source = folder, tuple(names), tuple(jobs), source

    def __repr__(self) -> str:
        return f"<batch in {self.folder}: {self.tally()}>"

    def write_manifest(self) -> None:
        """It names the source alone. The paths of single scans often hold patients' names."""
        manifest = {"format": _FORMAT, "source": str(self.source), "jobs": self.jobs, "cases": self.names}
        with layout.locked(self.folder, "tables"):
            write_whole(self.folder / layout.MANIFEST, json.dumps(manifest, indent=1).encode())

    def case_folder(self, name: str) -> Path:
        if name not in self.names:
            raise InputError(f"the batch has no case named {name!r}")
        return case_folder(self.folder, name)

    def outcome(self, name: str, job: str | None = None) -> Outcome:
        """The status and reason of one job or, with none, of the case."""
        outcomes = read_outcomes(self.case_folder(name), self._chosen(job))
        return outcomes[job] if job else overall(outcomes)

    def doubtful(self, job: str | None = None) -> list[str]:
        """The cases that were refused or have findings, and that no reader has dealt with."""
        jobs = self._chosen(job)
        return [name for name in self.names if any(self.outcome(name, one).status in DOUBTFUL for one in jobs)]

    def tally(self) -> str:
        counts = Counter(self.outcome(name).status for name in self.names)
        return ", ".join(f"{counts[status]} {status}" for status in reversed(STATUSES) if counts[status])

    def read_scan(self, name: str) -> Volume | Series:
        """From where the batch's source says that it is."""
        for listed in find_cases(self.source, self.folder)[0]:
            if listed.name == name:
                return listed.read_scan()
        raise InputError(f"{self.source} no longer has a case named {name!r}")

    def accept(self, name: str, job: str | None = None, *, note: str = "") -> list[str]:
        """Vouch for the result as it is, of one job or of all. This also takes back an exclusion."""
        with self._reviewing(name, job) as summaries:
            for folder, summary in summaries.items():
                if summary["status"] == "refused":
                    raise InputError(f"{name} has no {folder.name} values to accept; correct or exclude it")
                if files := case.redrawn(folder, summary):
                    raise InputError(f"{files[0]} of {name} was changed after the job; save it as a correction")
            for folder, summary in summaries.items():
                earlier = Review.of(summary)
                corrected = is_corrected(summary) or (earlier and earlier.state == "corrected")
                case.write_review(folder, Review("corrected" if corrected else "accepted", note))
        return self.publish()

    def exclude(self, name: str, job: str | None = None, *, note: str = "") -> list[str]:
        """Keep the values of one job, or of all, out of the table. The case keeps its row and its files."""
        with self._reviewing(name, job) as summaries:
            for folder in summaries:
                case.write_review(folder, Review("excluded", note))
        return self.publish()

    def correct(self, name: str, result: Result, *, note: str = "") -> list[str]:
        """Put a reader's result in the place of the batch's, which is set aside."""
        with self._reviewing(name, result.FOLDER) as summaries:
            ((folder, summary),) = summaries.items()
            if result.status == "refused":
                raise InputError(f"a refusal is no correction; exclude {name} instead")
            if case.is_of_another_scan(folder, summary, result):
                raise InputError(f"this result is of another scan than {name}")
            save(result, folder.parent, name, overwrite=True, review=Review("corrected", note))
        return self.publish()

    def publish(self) -> list[str]:
        """Write the tables and the index from what the cases' folders hold now."""
        with layout.locked(self.folder, "tables"):
            now = open_batch(self.folder)  # a later run may have brought more cases
            outcomes = {name: read_outcomes(case_folder(self.folder, name), now.jobs) for name in now.names}
            return publish(self.folder, outcomes, now.jobs)

    def _chosen(self, job: str | None) -> tuple[str, ...]:
        if job is not None and job not in self.jobs:
            raise InputError(f"this batch ran {' and '.join(self.jobs)}, not {job}")
        return self.jobs if job is None else (job,)

    @contextmanager
    def _reviewing(self, name: str, job: str | None) -> Iterator[dict[Path, case.Summary]]:
        """The jobs' folders that hold a result, with its summary."""
        folder = self.case_folder(name)
        with layout.locked(self.folder, f"case {folder.name}", busy=f"{name} is being run; try again shortly"):
            outcomes = read_outcomes(folder, self._chosen(job))
            summaries = {folder / one: outcome.summary for one, outcome in outcomes.items() if outcome.summary}
            if not summaries:
                raise InputError(f"{name} has no result to review. {overall(outcomes).reason}")
            yield summaries


def open_batch(folder: str | PathLike[str]) -> Batch:
    """The batch that `run_batch` or `cardioseg batch` wrote into this folder.

    Raises:
        InputError: The folder holds no batch.
    """
    path = Path(folder).resolve()
    try:
        manifest = json.loads((path / layout.MANIFEST).read_bytes())
        if manifest["format"] != _FORMAT:
            raise ValueError(f"format {manifest['format']} needs a newer CardioSeg")
        return Batch(path, manifest["cases"], manifest["jobs"], Path(manifest["source"]))
    except FileNotFoundError as error:
        raise InputError(f"{path} holds no batch; choose the folder that has {layout.COHORT}") from error
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path / layout.MANIFEST} cannot be read: {error}") from error
