"""The evaluation as one page. All text is escaped here."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from html import escape
from pathlib import Path
from string import Template

from cardioseg import __version__
from cardioseg.anatomy import CHAMBERS, CUSPS, LUMEN
from cardioseg.evaluation.comparison import WHOLE_ROOT
from cardioseg.evaluation.plots import agreement_plots
from cardioseg.evaluation.statistics import Spread
from cardioseg.evaluation.tables import ALL, FAMILIES, Row, Tables
from cardioseg.measure.catalogue import ENTRIES
from cardioseg.measure.chambers import volume_key
from cardioseg.measure.titles import VALVE_GROUPS, symbol

_STRUCTURES = {LUMEN.key: "Root, nadirs to junction", WHOLE_ROOT: "Root, all that is labelled"} | {
    structure.key: structure.name for structure in (*CUSPS, *CHAMBERS)
}
_TITLES = {
    key: ", ".join(filter(None, [f"{group}: {title.lower()}", symbol(ENTRIES[key].unit)]))
    for group, titles in VALVE_GROUPS.items()
    for key, title in titles.items()
} | {volume_key(chamber): f"{chamber.name}, mL" for chamber in CHAMBERS}
_SEGMENT_COLUMNS = (
    "Structure",
    "Cases",
    "n",
    "Dice",
    "Mean surface distance, mm",
    "Hausdorff, mm",
    "95th percentile, mm",
)
_AGREEMENT_COLUMNS = (
    *("", "n", "Withheld", "Reference", "Prediction", "Difference", "Absolute error (SE)", "Error rate, % (SE)"),
    *("r", "Fixed error, p", "Proportional error, r", "ICC"),
)


def page(tables: Tables, remarks: Sequence[str]) -> str:
    template = Template(Path(__file__).with_suffix(".html").read_text(encoding="utf-8"))
    return template.substitute(sections="\n".join(_sections(tables, remarks)), version=__version__)


def _sections(tables: Tables, remarks: Sequence[str]) -> Iterator[str]:
    failed = [f"{case.case}, {case.job}: {case.failure}" for case in tables.cases if case.failure]
    yield _text(
        f"{len({case.case for case in tables.cases})} cases; {len(failed)} without a prediction. Those count as "
        "withheld among the measurements, and are not among the landmarks and segments. Figures are mean ± SD."
    )
    yield f"<ul>{''.join(f'<li>{escape(line)}</li>' for line in (*failed, *remarks))}</ul>"
    for stage, title in (("coarse", "Coarse landmarks"), ("final", "Landmarks")):
        if (every := tables.landmarks(stage))[ALL].n:
            rows = {name: group.landmarks(stage) for name, group in tables.groups.items()}
            yield f"<h2>{title}, distance in mm</h2>"
            cells = ([name, own[ALL].n, *map(_spread, own.values())] for name, own in rows.items() if own[ALL].n)
            yield _table(["Cases", "Points", *(name.replace("_", " ") for name in every)], cells)
    if tables.segments:
        yield "<h2>Segmentation</h2>"
        yield _text("Hausdorff runs from the prediction to the reference. The percentile is the greater of both ways.")
        yield _table(_SEGMENT_COLUMNS, _segment_rows(tables))
    if tables.sizing:
        yield "<h2>Sizing</h2>"
        cells = (
            [ENTRIES[k].title, s["n"], s["same"], s["withheld"], f"{s['agreement']:.1%}"]
            for k, s in tables.sizing.items()
        )
        yield _table(["Chart", "n", "The same sizes", "Withheld", "Agreement"], cells)
    for family in FAMILIES:
        yield from _family(family, tables)


def _segment_rows(tables: Tables) -> Iterator[list[object]]:
    for key in tables.segments:
        for name, group in tables.groups.items():
            if key in group.segments:
                dice, *distances = group.segments[key].values()
                yield [_STRUCTURES[key], name, dice.n, _spread(dice, 3), *map(_spread, distances)]


def _family(family: str, tables: Tables) -> Iterator[str]:
    def rows(group: Tables) -> dict[str, Row]:
        return {_TITLES[key]: row for key, row in group.measurements.items() if row.family == family}

    if not (every := rows(tables)):
        return
    yield f"<h2>{escape(family)}</h2>"
    threshold = next(iter(every.values())).threshold
    yield _text(
        f"Differences are prediction less reference. * marks p < {threshold:.2g}, after Bonferroni's correction."
    )
    yield _agreement_table(every)
    for name, group in tables.groups.items():
        if name != ALL and rows(group):
            yield f"<details><summary>{escape(name)}</summary>{_agreement_table(rows(group))}</details>"
    if drawn := {title: row for title, row in every.items() if len(row.pairs)}:
        yield f'<img alt="Scatter and Bland-Altman plots" src="{agreement_plots(drawn)}">'


def _agreement_table(rows: Mapping[str, Row]) -> str:
    def cells(title: str, row: Row) -> list[object]:
        def marked(text: str, p: float | None) -> str:
            return text + " *" * (p is not None and p < row.threshold)

        own = row.agreement
        fixed = (
            "<0.001" if own.fixed_error_p is not None and own.fixed_error_p < 0.001 else _number(own.fixed_error_p, 3)
        )
        return [
            *(title, own.difference.n, row.withheld, *map(_spread, (own.reference, own.prediction, own.difference))),
            *(_spread(error, of_mean=True) for error in (own.absolute_error, own.error_rate_percent)),
            marked(_number(own.pearson_r), own.pearson_p),
            marked(fixed, own.fixed_error_p),
            marked(_number(own.proportional_r), own.proportional_p),
            _number(own.icc, 3),
        ]

    return _table(_AGREEMENT_COLUMNS, (cells(title, row) for title, row in rows.items()))


def _number(value: float | None, decimals: int = 2) -> str:
    return "" if value is None else f"{value:z.{decimals}f}"


def _spread(spread: Spread, decimals: int = 2, *, of_mean: bool = False) -> str:
    mean, width = _number(spread.mean, decimals), _number(spread.se if of_mean else spread.sd, decimals)
    return mean if not width else f"{mean} ({width})" if of_mean else f"{mean} ± {width}"


def _text(text: str) -> str:
    return f"<p>{escape(text)}</p>"


def _table(headings: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    def line(tag: str, cells: Iterable[object]) -> str:
        return f"<tr>{''.join(f'<{tag}>{escape(str(cell))}</{tag}>' for cell in cells)}</tr>"

    return f"<div><table>{line('th', headings)}{''.join(line('td', cells) for cells in rows)}</table></div>"
