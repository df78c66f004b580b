"""A batch's cases: what each is called, and where its scan and its results are."""

import os
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cardioseg.batch import layout
from cardioseg.errors import InputError
from cardioseg.geometry.volume import Volume
from cardioseg.io.case import CT
from cardioseg.io.listing import Series
from cardioseg.io.tables import one_line
from cardioseg.phases import chosen_scan

IMAGE_SUFFIX = re.compile(r"(?<!\.seg)\.(nii(\.gz)?|nrrd|nhdr|mha|mhd)$", re.IGNORECASE)

_LONGEST_NAME_BYTES = 150
_NOT_IN_FOLDER_NAMES = re.compile(r'[<>:"/\\|?*\x00-\x1f]|^\.|[. ]$')
_DEVICES = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)  # Windows keeps these for itself


@dataclass(frozen=True)
class Case:
    """Paths are absolute. `points` has a file for any of `lv`, `rv`, `la` and `ra`."""

    name: str
    scan: str
    series: str | None = None
    phase: str | None = None
    points: Mapping[str, str] = field(default_factory=dict)
    height_cm: float | None = None
    weight_kg: float | None = None

    def read_scan(self) -> Volume | Series:
        """Of several phases, only the headers."""
        return chosen_scan(self.scan, self.series, self.phase)

    def reworded(self, message: str) -> str:
        """For the batch's table. A path may hold a patient's name, which the case's own name was chosen to hide."""
        roles = {self.scan: "the scan"} | {path: f"the {key} point file" for key, path in self.points.items()}
        for path in sorted(roles, key=len, reverse=True):
            message = re.sub(re.escape(path) + r"([/\\][^\s:;,]+)?", roles[path], message)
        return re.sub(r"with --(series|phase)\b", r"in a case list's \1 column", message)


def as_path(text: str) -> Path:
    """Files are named in UTF-8, whatever the locale."""
    return Path(os.fsdecode(text.encode()))


def name_of(scan: Path) -> str:
    """The name of a case that has been given none."""
    name = scan.parent.name if scan.name == CT else IMAGE_SUFFIX.sub("", scan.name)
    return one_line(os.fsencode(name).decode(errors="replace"))


def folder_name(name: str) -> str:
    """A name that every system allows for a folder."""
    safe = _NOT_IN_FOLDER_NAMES.sub("_", unicodedata.normalize("NFC", name))
    return f"_{safe}" if _DEVICES.fullmatch(safe) or safe.casefold() in layout.OURS else safe


def case_folder(batch_folder: Path, name: str) -> Path:
    return batch_folder / as_path(folder_name(name))


def check_names(cases: Sequence[Case], places: Sequence[str]) -> None:
    """Refuse cases that would share a folder on any system. `places` says where each was found."""
    taken: dict[str, tuple[Case, str]] = {}
    clashes = []
    for case, place in zip(cases, places, strict=True):
        if not 0 < len(case.name.encode()) <= _LONGEST_NAME_BYTES:
            raise InputError(f"the name of the case from {place} must have 1 to {_LONGEST_NAME_BYTES} bytes")
        first, first_place = taken.setdefault(folder_name(case.name).casefold(), (case, place))
        if first is not case:
            clashes.append(f"{first.name!r} ({first_place}) and {case.name!r} ({place})")
    if clashes:
        more = f", and {len(clashes) - 5} more" if len(clashes) > 5 else ""
        raise InputError(f"each case needs a name of its own, but these clash: {'; '.join(clashes[:5])}{more}")
