"""A list of cases in a CSV file."""

import os
import re
import unicodedata
from functools import partial
from pathlib import Path

from cardioseg.anatomy import CHAMBERS
from cardioseg.batch.cases import Case, as_path, check_names, name_of
from cardioseg.errors import InputError
from cardioseg.io import tables
from cardioseg.io.tables import Row, one_line

# Where several headings fit a column, the earliest here wins: `case` beside `name` is a pseudonym beside a person.
_HEADINGS = {
    "case": ("case", "caseid", "casename", "id", "subject", "subjectid", "patientid", "patient", "name"),
    "ct": ("ct", "ctpath", "ctfile", "scan", "scanpath", "path", "filepath", "file", "filename", "folder", "image"),
    "series": ("series", "seriesnumber", "seriesno"),
    "phase": ("phase", "cardiacphase"),
    **{c.key: (c.key, f"points{c.key}", f"{c.key}points") for c in CHAMBERS},
    "height": ("height",),
    "weight": ("weight",),
}
_UNITS = {"height": "cm", "weight": "kg"}
_UNIT = re.compile(r"(?<=^height|^weight).+")
_OTHER_UNITS = ("m", "mm", "in", "inch", "inches", "ft", "feet", "g", "lb", "lbs", "pounds", "st")
_NOTHING = re.compile(r"|[-–—?]+|#?n[/.]?a\.?|nan|null|none", re.IGNORECASE)  # noqa: RUF001


def read_case_list(path: Path) -> tuple[list[Case], list[str]]:
    """The cases, and a remark on columns that are not used. Relative paths start at the list's folder."""
    return tables.read(path, "case list", partial(_parse, base=path.parent))


def _parse(text: str, base: Path) -> tuple[list[Case], list[str]]:
    if found := tables.headed(text, _columns, "ct"):
        headings, columns, rows = found
        _check_units(headings, columns)
    else:
        rows, headings, columns = tables.rows(text.splitlines(keepends=True), "\t"), ["ct"], {"ct": 0}
        if not rows or not os.path.exists(_located(rows[0][1][0], base)):  # noqa: PTH110  (it raises for a long line)
            raise InputError("no column is headed ct; it gives each scan's file or folder")
    if rows and "\n" in rows[-1][1][-1].replace("\r", "\n") and text.count('"') % 2:
        raise InputError("a quotation mark is never closed, so the last lines would be lost")
    rows = [row for row in rows if row[1] != headings and not _is_remark(row[1], columns, base)]
    if not rows:
        raise InputError("it lists no cases")
    cases = [_case(row, headings, columns, base) for row in rows]
    check_names(cases, [f"line {line}" for line, _ in rows])
    unused = [heading for index, heading in enumerate(headings) if heading and index not in columns.values()]
    return cases, [f"These columns are not used: {', '.join(unused)}."] if unused else []


def _columns(cells: list[str]) -> dict[str, int]:
    words = (re.sub(r"(?<=^height)(in)?cm$|(?<=^weight)(in)?kg$", "", tables.word(cell)) for cell in cells)
    return tables.columns(words, _HEADINGS)


def _check_units(headings: list[str], columns: dict[str, int]) -> None:
    for heading, word in zip(headings, map(tables.word, headings), strict=True):
        if (unit := _UNIT.search(word)) and unit[0] in _OTHER_UNITS and (column := word[: unit.start()]) not in columns:
            raise InputError(f"the column {heading!r} must be in {_UNITS[column]}")


def _is_remark(cells: list[str], columns: dict[str, int], base: Path) -> bool:
    """A comment, or a row of units. A case may be named #1, but then it has a scan."""
    if all(re.fullmatch(r"[(\[]?(cm|kg|%|-*)[)\]]?", cell) for cell in cells):
        return True
    scan = "".join(cells[columns["ct"] :][:1])
    return cells[0].startswith("#") and (not scan or (cells[0][1:2] == " " and not _located(scan, base).exists()))


def _case(row: Row, headings: list[str], columns: dict[str, int], base: Path) -> Case:
    line, cells = row
    tables.require_fitting(line, cells, headings)
    given = {column: cells[index] for column, index in columns.items() if index < len(cells) and cells[index]}
    given = {column: cell for column, cell in given.items() if column == "case" or not _NOTHING.fullmatch(cell)}
    tables.require_utf8(line, given.values())
    if "ct" not in given or tables.TOTAL.fullmatch(given["ct"]):
        raise InputError(f"line {line} names no scan; give one, or delete the line")
    if "case" in columns and "case" not in given:  # the file's name may be the patient's
        raise InputError(f"line {line} has no name under {headings[columns['case']]!r}")
    scan = _located(given["ct"], base)
    return Case(
        one_line(given["case"]) if "case" in given else name_of(scan),
        str(scan),
        _plain(given.get("series")),
        _plain(given.get("phase")),
        {chamber.key: str(_located(given[chamber.key], base)) for chamber in CHAMBERS if chamber.key in given},
        *(_quantity(given.get(column), column, line) for column in _UNITS),
    )


def _located(cell: str, base: Path) -> Path:
    """Windows puts quotes around a copied path, and a list made there may be run elsewhere."""
    text = os.path.expanduser(cell.strip('"').replace("\\", "/"))  # noqa: PTH111  (it raises for an unknown user)
    return Path(os.path.abspath(base / as_path(text)))  # noqa: PTH100  (a link keeps its own name)


def _plain(cell: str | None) -> str | None:
    """Spreadsheets write 3 as 3.0, and 75% as 75,00 %."""
    digits = (cell or "").removesuffix("%").strip()
    if cell and tables.NUMBER.fullmatch(digits) and not digits.isdigit():
        digits = f"{tables.number(digits):.12g}"
    return cell and digits + "%" * cell.endswith("%")


def _quantity(cell: str | None, column: str, line: int) -> float | None:
    if cell is None:
        return None
    digits = unicodedata.normalize("NFKC", cell).casefold().removesuffix(_UNITS[column]).strip()
    if not tables.NUMBER.fullmatch(digits):
        raise InputError(f"line {line} has {cell[:20]!r} where a {column} in {_UNITS[column]} should be")
    return tables.number(digits)
