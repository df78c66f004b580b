"""The cohort as a table: one row a case, and a column for whatever the catalogue or any result holds."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from cardioseg.batch.outcome import Outcome, overall
from cardioseg.io.case import Summary
from cardioseg.io.tables import as_csv
from cardioseg.measure.titles import CHAMBER_CYCLE_GROUPS, CHAMBER_GROUPS, VALVE_GROUPS

Outcomes = Mapping[str, Mapping[str, Outcome]]
"""By case, then by job."""

_ALWAYS = {"valve": VALVE_GROUPS, "chambers": CHAMBER_GROUPS}
_GROUPS = _ALWAYS | {"chambers": CHAMBER_CYCLE_GROUPS}
_NOT_OF_THE_CASE = ("job", "device")


class _Column(NamedTuple):
    """With `also`, it has the further values that apply alike, as when two valve sizes fit."""

    job: str
    key: str
    unit: str | None
    title: str | None
    also: bool = False

    def cell(self, of_case: Mapping[str, Outcome]) -> object:
        measurement = of_case[self.job].measurements.get(self.key, {})
        return " ".join(f"{v:g}" for v in measurement.get("also", ())) if self.also else measurement.get("value")


def tables(outcomes: Outcomes, jobs: Sequence[str]) -> tuple[bytes, bytes]:
    """The cohort, and what its columns of measurements mean."""
    columns: dict[str, _Column] = {}
    for job in jobs:
        for column in _columns(job, [of_case[job].summary for of_case in outcomes.values()]):
            heading = column.key + "_also" * column.also
            columns[f"{job}_{heading}" if heading in columns else heading] = column
    first = ["case", "status", "reason", *(f"{job}_status" for job in jobs if len(jobs) > 1)]
    rows = [_row(name, of_case, columns) for name, of_case in outcomes.items()]
    others = sorted({heading for row in rows for heading in row} - columns.keys() - {f"{job}_status" for job in jobs})
    last = [heading for job in jobs for heading in others if heading.startswith(f"{job}_")]
    meanings = ({"column": heading} | column._asdict() for heading, column in columns.items())
    return as_csv([*first, *columns, *last], rows), as_csv(["column", "unit", "job", "title"], meanings)


def _columns(job: str, summaries: Sequence[Summary | None]) -> Iterator[_Column]:
    titles = {key: f"{group}: {title}" for group, titles in _GROUPS[job].items() for key, title in titles.items()}
    found = [item for summary in summaries if summary for item in summary["measurements"].items()]
    units, several = {key: m["unit"] for key, m in found}, {key for key, m in found if m.get("also")}
    wanted = {key for keys in _ALWAYS[job].values() for key in keys} | units.keys()
    for key in filter(wanted.__contains__, titles | units):
        yield _Column(job, key, units.get(key), titles.get(key))
        if key in several:
            yield _Column(job, key, units[key], f"{titles.get(key, key)}; what applies as well", also=True)


def _row(name: str, of_case: Mapping[str, Outcome], columns: Mapping[str, _Column]) -> dict[str, object]:
    whole = overall(of_case)
    row: dict[str, object] = {"case": name, "status": whole.status, "reason": whole.reason}
    for job, outcome in of_case.items():
        details = _details(outcome, [column.key for column in columns.values() if column.job == job])
        row |= {f"{job}_{detail.removeprefix(f'{job}_')}": text for detail, text in details.items()}
    return row | {heading: column.cell(of_case) for heading, column in columns.items()}


def _details(outcome: Outcome, keys: Sequence[str]) -> dict[str, str]:
    """All that `result.json` says in words, such as the version, series and phase, and why values are empty."""
    summary, measurements = outcome.summary or {"settings": {}, "findings": []}, outcome.measurements
    stated = {name: text for name, text in (summary | summary["settings"]).items() if isinstance(text, str)}
    absent = {"value": None, "reason": "the result does not have it"}
    every = {key: measurements.get(key, absent) for key in keys} if measurements else {}
    return {name: text for name, text in stated.items() if name not in _NOT_OF_THE_CASE} | {
        "status": outcome.status,
        "findings": " ".join(finding["code"] for finding in summary["findings"]),
        "edited": " ".join(key for key, measurement in every.items() if "automatic" in measurement),
        "empty": _by_text({key: m["reason"] for key, m in every.items() if m["value"] is None}),
        "notes": _by_text({key: m["note"] for key, m in every.items() if m["value"] is not None and m.get("note")}),
    }


def _by_text(texts: Mapping[str, str]) -> str:
    keys = defaultdict(list)
    for key, text in texts.items():
        keys[text].append(key)
    return " | ".join(f"{' '.join(sharing)}: {text}" for text, sharing in keys.items())
