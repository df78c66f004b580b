"""Points on a chamber's border, from `.mrk.json`, `.fcsv` and CSV files."""

import re
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from cardioseg.errors import InputError
from cardioseg.geometry.frame import Array
from cardioseg.io import tables
from cardioseg.io.markups import TO_LPS, read_positions
from cardioseg.io.tables import Row

PointSource: TypeAlias = str | PathLike[str] | ArrayLike

MOST_POINTS = 10_000
_FCSV_STATUS = 14  # a column with no heading, which is 2 for a point that has been placed
_SYSTEMS = {"ras": "RAS", "0": "RAS", "lps": "LPS", "1": "LPS"}  # older .fcsv files use the numbers
_AXES = {"lps": "LPS", "ras": "RAS", "xyz": None}
_STATED = re.compile(r"coordinate[ _-]*system[ \"',;:=]*(\w+)", re.IGNORECASE)
_NAMED = re.compile(r"\b(RAS|LPS)\b", re.IGNORECASE)
_OTHER_UNIT = re.compile(r"\b(cm|voxels?|pixels?|inch(es)?)\b|(?<=unit )u?m\b|(?<=units )u?m\b", re.IGNORECASE)
_HEADING = re.compile(r"(?:position|pos|coord|coordinate)?\W*_?([xyzlpsra])[\W_]*(mm|cm|m|um|px|vox\w*|pixels?)?\W*")


def read_points(source: PointSource) -> Array:
    """One or more LPS positions `(n, 3)` in millimetres."""
    if isinstance(source, str | PathLike):
        points, name = _read_file(Path(source)), str(source)
    else:
        try:
            points, name = np.atleast_2d(np.asarray_chkfinite(source, float)), "the list"
            if points.shape[1:] != (3,):
                raise ValueError(points.shape)
        except (TypeError, ValueError) as error:
            raise InputError("points must be a file, or finite LPS positions of shape (n, 3)") from error
    if not 0 < len(points) <= MOST_POINTS:
        raise InputError(f"{name} holds {len(points)} points; 1 to {MOST_POINTS:,} are needed")
    return points + 0.0  # no negative zeros, which would change the checksum


def _read_file(path: Path) -> Array:
    if path.suffix.lower() == ".json":
        with tables.reading(path, "point file"):
            return read_positions(path)
    return tables.read(path, "point file", partial(_read_table, is_fcsv=path.suffix.lower() == ".fcsv"))


def _read_table(text: str, *, is_fcsv: bool) -> Array:
    rows = _rows(re.sub(r"(?im)^(\W*)#\s*columns\s*=\s*", r"\1", text))
    heading = _heading(rows)
    start, columns, implied = heading or _guessed_columns(rows, is_fcsv)
    names = [cell.casefold() for cell in rows[start - 1][1]] if heading else []
    remarks, points = [" ".join(cells) for _, cells in rows[: start - bool(heading)]], []
    for line, cells in rows[start:]:
        named, wanted = dict(zip(names, cells, strict=False)), [(cells + [""] * (i + 1))[i] for i in columns]
        wrong = [cell for cell in wanted if not tables.NUMBER.fullmatch(cell)]
        unplaced = named.get("defined") == "0" or (is_fcsv and cells[_FCSV_STATUS:][:1] in (["0"], ["1"], ["3"]))
        if wrong and cells[0].startswith("#"):
            remarks.append(" ".join(cells))
        elif not unplaced and not {cell.strip("()[]") for cell in wanted} <= {"", "mm"}:
            if names and not is_fcsv:
                tables.require_fitting(line, cells, names)
            if summed := [cell for cell in cells if tables.TOTAL.fullmatch(cell)]:
                raise InputError(f"line {line} is a {summed[0]!r}, not a point; delete it")
            if wrong:
                raise InputError(f"line {line} has {wrong[0][:20]!r} where a coordinate should be")
            remarks += [f"{name} {cell}" for name, cell in named.items() if re.search("system|space|frame|unit", name)]
            points.append([tables.number(cell) for cell in wanted])
    if not np.isfinite(points).all():
        raise InputError("a coordinate is too large")
    if unit := _OTHER_UNIT.search(said := "\n".join(set(remarks))):
        raise InputError(f"coordinates must be in mm, not {unit[0]}")
    return np.reshape(points, (-1, 3)) * TO_LPS[_system({*_STATED.findall(said), *_NAMED.findall(said)}, implied)]


def _rows(text: str) -> list[Row]:
    """The lines that are not empty, by number. The separator is the one that most lines of numbers have."""
    lines = text.replace("\N{MINUS SIGN}", "-").splitlines()
    data = [line for line in lines if len(re.findall(r"\d+", line)) >= 3 and not line.startswith("# ")]
    separator = next(
        (s for s in tables.SEPARATORS if 2 * sum(line.count(s) >= 2 for line in data) > len(data)), " " if data else ","
    )
    return tables.rows(lines, separator)


def _heading(rows: list[Row]) -> tuple[int, list[int], str | None] | None:
    """The first row of points, the columns of their coordinates, and the system that the headings imply."""
    for number, (line, cells) in enumerate(rows):
        matches = [_HEADING.fullmatch(cell.casefold()) for cell in cells]
        letters = [match[1] if match else "" for match in matches]
        for axes, system in _AXES.items():
            if set(axes) <= set(letters):
                if any(letters.count(axis) > 1 for axis in axes):
                    raise InputError(f"line {line} names a coordinate twice")
                if units := {match[2] for match in matches if match and match[1] in axes} - {None, "mm"}:
                    raise InputError(f"coordinates must be in mm, not {units.pop()}")
                return number + 1, [letters.index(axis) for axis in axes], system
    return None


def _guessed_columns(rows: list[Row], is_fcsv: bool) -> tuple[int, list[int], None]:
    """With no headings, an .fcsv has its coordinates after a label, and any other file must have just three numbers."""
    for number, (line, cells) in enumerate(rows):
        numeric = [index for index, cell in enumerate(cells) if tables.NUMBER.fullmatch(cell)]
        if len(numeric) >= 3 and not cells[0].startswith("# "):
            if not is_fcsv and (
                len(numeric) > 3 or any(sum(map(bool, row)) >= 3 and row[0][:1] != "#" for _, row in rows[:number])
            ):
                raise InputError(f"which columns of line {line} are coordinates? Head them l, p, s or r, a, s")
            return number, [1, 2, 3] if is_fcsv else numeric, None
    raise InputError("no points were found; three columns headed l, p, s or r, a, s are needed")


def _system(stated: set[str], implied: str | None) -> str:
    if unknown := [word for word in stated if word.casefold() not in _SYSTEMS]:
        raise InputError(f"the coordinate system must be LPS or RAS, not {unknown[0][:20]!r}")
    systems = {_SYSTEMS[word.casefold()] for word in stated} | ({implied} if implied else set())
    if len(systems) > 1:
        raise InputError("both LPS and RAS are stated")
    return systems.pop() if systems else "LPS"
