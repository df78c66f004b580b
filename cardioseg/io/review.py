"""A reader's share in a saved result: the verdict in `result.json`, and how much of it is the reader's work."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Literal

from cardioseg.jobs import JOBS

_DRAWN = (".nrrd", ".nii.gz", ".mrk.json")


@dataclass(frozen=True)
class Review:
    """A reader's verdict. `note` is free text."""

    state: Literal["accepted", "corrected", "excluded"]
    note: str = ""

    @classmethod
    def of(cls, summary: Mapping[str, Any]) -> "Review | None":
        return cls(summary["review"]["state"], summary["review"]["note"]) if summary.get("review") else None


class Effort(IntEnum):
    """What a person has put into a result. One with less never takes the place of one with more unasked."""

    NONE = 0
    POINTS = 1
    CORRECTED = 2

    @classmethod
    def of(cls, summary: Mapping[str, Any]) -> "Effort":
        if is_corrected(summary) or summary.get("review"):
            return cls.CORRECTED
        return cls.POINTS if has_points(summary) else cls.NONE


def is_corrected(summary: Mapping[str, Any]) -> bool:
    """Whether the labels or landmarks are a reader's, or at any rate not the networks'."""
    return bool(summary["edited"]) or summary["job"] not in JOBS


def has_points(summary: Mapping[str, Any]) -> bool:
    """Whether points were given for a chamber, in any phase."""
    return any(file.rpartition("/")[2].startswith("points_") for file in summary["files"])


def is_drawing(file: str) -> bool:
    """Whether the measurements rest on this file of a job's folder."""
    return file.endswith(_DRAWN)
