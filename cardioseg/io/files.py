"""Replacing files so that a crash or a full disk leaves the old one or the new one."""

import hashlib
import itertools
import uuid
from pathlib import Path

DRAFTS = ".draft-*"
"""The names of what is still being written. A process that is killed can leave some behind."""


def draft_name() -> str:
    return DRAFTS.replace("*", uuid.uuid4().hex)


def write_whole(path: Path, content: bytes) -> None:
    draft = path.with_name(draft_name())
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def place_for_earlier(path: Path) -> Path:
    """A free name beside the path, as `valve_earlier_1` or `cohort_earlier_2.csv`."""
    stem, dot, suffixes = path.name.partition(".")
    places = (path.with_name(f"{stem}_earlier_{n}{dot}{suffixes}") for n in itertools.count(1))
    return next(place for place in places if not place.exists())


def file_checksum(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()
