"""Which weights a module uses: the shipped ones, or a folder that Slicer remembers among its settings."""

from os import PathLike, fspath
from pathlib import Path

import slicer

from cardioseg.errors import InputError
from cardioseg.networks.presets import STAGES_RUN_BY, weights_file


def _key(job: str) -> str:
    return f"CardioSeg/{job}/weights"


def folder_for(job: str, given: str | PathLike[str] | None = None) -> str | None:
    """A folder that is given for one call comes before the setting. None stands for the shipped weights."""
    if given:
        return fspath(Path(given).resolve())
    return (hasattr(slicer, "app") and slicer.app.userSettings().value(_key(job))) or None  # slicer-core has no app


def remember(job: str, folder: str | PathLike[str] | None) -> None:
    if folder:
        files = (weights_file(Path(folder), stage) for stage in STAGES_RUN_BY[job])
        if missing := [file.name for file in files if not file.is_file()]:
            raise InputError(f"This is not a folder of weights: it lacks {', '.join(missing)}.")
    slicer.app.userSettings().setValue(_key(job), folder_for(job, folder) if folder else "")
