"""The page around a result's pictures: heading, findings, tables and versions. All text is escaped here."""

from collections.abc import Iterable, Mapping
from html import escape
from pathlib import Path
from string import Template

from cardioseg import __version__
from cardioseg.measure.titles import Groups, number, symbol, with_unit
from cardioseg.results import Result

_TEMPLATE = Path(__file__).with_name("report.html")
_STATUS = {"ok": "No findings", "review": "Needs review", "refused": "Refused"}


def page(
    result: Result,
    title: str,
    label: str,
    figures: Iterable[str],
    groups: Groups,
    limits: str,
    facts: Iterable[str] = (),
) -> str:
    """`facts` follow the status."""
    settings = result.provenance.settings
    weights = ", ".join(f"{Path(name).stem} {digest[:8]}" for name, digest in result.provenance.weights.items())
    texts = {
        "title": title,
        "label": label,
        "series": settings.get("series_number", "not known"),
        "phase": settings.get("phase", "not known"),
        "status": result.status,
        "verdict": " · ".join([_STATUS[result.status] + (", edited by a reader" if result.edited else ""), *facts]),
        "limits": limits,
        "versions": f"CardioSeg {__version__}, job {result.provenance.job}. Weights: {weights or 'none'}.",
    }
    return Template(_TEMPLATE.read_text(encoding="utf-8")).substitute(
        {name: escape(text) for name, text in texts.items()},
        findings="".join(f"<li>{escape(finding.message)}</li>" for finding in result.findings),
        figures="".join(figures),
        tables="".join(_table(result, group, titles) for group, titles in groups.items()) if result.labels else "",
    )


def _table(result: Result, group: str, titles: Mapping[str, str]) -> str:
    """A remark that holds for several rows is given once, below them."""
    rows: list[str] = []
    remarks: dict[str, int] = {}
    for key, title in titles.items():
        measurement = result.measurements[key]
        value = with_unit(number(measurement), symbol(measurement.unit)) if measurement.value is not None else "none"
        if result.automatic and result.is_edited(key):
            value = f"{value} (edited; was {number(result.automatic.measurements[key]) or 'none'})"
        remark = measurement.reason or measurement.note
        mark = f"<sup>{remarks.setdefault(remark, len(remarks) + 1)}</sup>" if remark else ""
        rows.append(f"<tr><td>{escape(title)}{mark}</td><td>{escape(value)}</td></tr>")
    notes = "".join(f"<p><sup>{n}</sup> {escape(text[:1].upper() + text[1:])}.</p>" for text, n in remarks.items())
    return f"<section><h2>{escape(group)}</h2><table>{''.join(rows)}</table>{notes}</section>"
