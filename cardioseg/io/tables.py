"""CSV files as spreadsheets save them, as people type them and as both can safely open them."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from cardioseg.errors import InputError

SEPARATORS = "\t;,"
NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)
TOTAL = re.compile(r"(grand |sub)?(total|sum|mean|average)s?:?", re.IGNORECASE)
SAVE_AS_CSV = "from a spreadsheet, save it as CSV UTF-8"

_LARGEST_FILE_MB = 20
_MOST_TITLE_ROWS = 50
# A spreadsheet that splits at semicolons or tabs starts a cell after each, inside our quotes too.
_FORMULA = re.compile(r"(?:^|(?<=[;\t]))(?=[\s\"]*[=+@-])")

Row = tuple[int, list[str]]
"""A line's number and its cells."""
T = TypeVar("T")


@contextmanager
def reading(path: Path, kind: str) -> Iterator[None]:
    """Refuse a file that is too large, and name one that cannot be read."""
    try:
        if path.stat().st_size > _LARGEST_FILE_MB << 20:
            raise InputError(f"{path} is larger than {_LARGEST_FILE_MB} MB, the limit for a {kind}")
        yield
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


def read(path: Path, kind: str, parse: Callable[[str], T]) -> T:
    """Parse the file's text. Whatever is wrong with it is raised under the file's name."""
    with reading(path, kind):
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise InputError(f"{path} is not a {kind} in plain text; {SAVE_AS_CSV}")
    try:
        return parse(text)
    except (InputError, csv.Error) as error:
        raise InputError(f"{path}: {error}") from error


def rows(lines: Iterable[str], separator: str) -> list[Row]:
    """The lines that are not empty."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    numbered = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    return [row for row in numbered if any(row[1])]


def word(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.casefold())


def columns(cells: Iterable[str], headings: Mapping[str, Sequence[str]]) -> dict[str, int]:
    """The place of each column that the cells head. Where several of its words are there, the earliest wins."""
    words = list(map(word, cells))
    found = {column: [words.index(own) for own in known if own in words] for column, known in headings.items()}
    return {column: places[0] for column, places in found.items() if places}


def headed(
    text: str, columns_of: Callable[[list[str]], dict[str, int]], needed: str
) -> tuple[list[str], dict[str, int], list[Row]] | None:
    """The headings, columns and rows, by the separator and below the title rows that give the most known columns."""
    readings = [rows(text.splitlines(keepends=True), separator) for separator in SEPARATORS]
    tried = [(own[at:], columns_of(own[at][1])) for own in readings for at in range(len(own[:_MOST_TITLE_ROWS]))]
    if not (fitting := [reading for reading in tried if needed in reading[1]]):
        return None
    ((_, headings), *body), found = max(fitting, key=lambda reading: len(reading[1]))
    words = list(map(word, headings))
    if twice := [headings[index] for index in found.values() if words.count(words[index]) > 1]:
        raise InputError(f"two columns are headed {twice[0]!r}")
    return headings, found, body


def require_fitting(line: int, cells: Sequence[str], headings: Sequence[str]) -> None:
    if any(cells[len(headings) :]):  # as a comma in a path, or a decimal one, does between commas
        raise InputError(f"line {line} has {len(cells)} cells under {len(headings)} headings")


def require_utf8(line: int, cells: Iterable[str]) -> None:
    if any("\N{REPLACEMENT CHARACTER}" in cell for cell in cells):
        raise InputError(f"line {line} has letters that are not UTF-8; {SAVE_AS_CSV}")


def one_line(text: str) -> str:
    """Without control characters, which a terminal would obey."""
    return re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", text).strip()


def number(cell: str) -> float:
    """The value of a cell that matches `NUMBER`."""
    return float(cell.replace(",", "."))


def as_csv(headings: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> bytes:
    """With a byte-order mark, without which Excel garbles accents. Text is quoted and numbers are not."""
    text = io.StringIO()
    csv.writer(text).writerow(headings)
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows([_inert(row.get(h)) for h in headings] for row in rows)
    return text.getvalue().encode("utf-8-sig", "replace")


def _inert(cell: object) -> object:
    return _FORMULA.sub("'", " ".join(cell.splitlines())) if isinstance(cell, str) else cell
