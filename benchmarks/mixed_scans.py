"""Knowing when not to answer: the valve job on case folders from `cardioseg simulate --mixed`."""

from typing import NamedTuple

from benchmarks.simulated_scans import scored
from cardioseg.io import case

QUALITIES = ("gated", "fair", "ungated", "unusable")
PERIMETER = "nadir_ring_perimeter"


class Outcome(NamedTuple):
    """`error_mm` is the annulus perimeter's, or None if that was withheld. A prosthesis is set in a native annulus."""

    quality: str
    calcified: bool
    kind: str
    found: str
    error_mm: float | None
    sized: bool


def kind_of(valve_type):
    return (valve_type or "none").partition("_")[0]


def outcome(scores, cases, results):
    truth, result = (case.load_summary(folder / scores.case / "valve") for folder in (cases, results))
    wanted, found = scores.values[PERIMETER]
    return Outcome(
        truth["settings"]["quality"],
        bool(int(truth["settings"]["case"]) & 2),
        kind_of(truth["valve_type"]),
        kind_of(result["valve_type"]),
        None if found is None else abs(found - wanted),
        result["measurements"]["virtual_valve_diameter"]["value"] is not None,
    )


ROWS = {
    "Annulus perimeter given, and over 5 mm wrong": (lambda o: True, lambda o: (o.error_mm or 0) > 5),
    "Prosthetic, measured as if native": (lambda o: o.kind == "prosthesis", lambda o: o.error_mm is not None),
    "Tricuspid, annulus withheld": (lambda o: o.kind == "tricuspid", lambda o: o.error_mm is None),
    "Tricuspid, sizing withheld": (lambda o: o.kind == "tricuspid", lambda o: not o.sized),
    "Bicuspid, recognised": (lambda o: o.kind == "bicuspid", lambda o: o.found == o.kind),
    "Prosthetic, recognised": (lambda o: o.kind == "prosthesis", lambda o: o.found == o.kind),
    "Either, recognised": (lambda o: o.kind != "tricuspid", lambda o: o.found == o.kind),
    "Calcified tricuspid, mistaken for either": (
        lambda o: o.kind == "tricuspid" and o.calcified,
        lambda o: o.found in ("bicuspid", "prosthesis"),
    ),
    "Other tricuspid, mistaken for either": (
        lambda o: o.kind == "tricuspid" and not o.calcified,
        lambda o: o.found in ("bicuspid", "prosthesis"),
    ),
}


def main():
    options, tables = scored(__doc__)
    outcomes = [outcome(scores, options.cases, options.output / "results") for scores in tables.cases]
    print("\n| | All |", " | ".join(map(str.capitalize, QUALITIES)), "|")
    for title, (applies, holds) in ROWS.items():
        groups = (
            [o for o in outcomes if applies(o) and quality in (None, o.quality)] for quality in (None, *QUALITIES)
        )
        print(f"| {title} |", " | ".join(f"{sum(map(holds, group))} of {len(group)}" for group in groups), "|")


if __name__ == "__main__":
    main()
