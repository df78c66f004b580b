"""The folder that a training writes into. It is always whole, and no weights in it are ever lost."""

import filecmp
import shutil
from pathlib import Path

from cardioseg.errors import InputError
from cardioseg.io.files import place_for_earlier
from cardioseg.networks.presets import CHAMBER_STAGES, SHIPPED, VALVE_STAGES, weights_file


def checkpoint_of(weights: Path) -> Path:
    return weights.with_suffix(".checkpoint")


def _is_copy(file: Path, of: Path) -> bool:
    return of.is_file() and not of.samefile(file) and filecmp.cmp(file, of, shallow=False)


def fill(folder: Path, start: Path | None) -> None:
    """Give it every network that it has not trained: from `start`, if that is a folder with it, or as shipped."""
    folder.mkdir(parents=True, exist_ok=True)
    if folder.samefile(SHIPPED):
        raise InputError("the shipped weights are not to be trained in place; choose another folder")
    for stage in (*VALVE_STAGES, *CHAMBER_STAGES):
        file, shipped = weights_file(folder, stage), weights_file(SHIPPED, stage)
        source = start / file.name if start and (start / file.name).is_file() else shipped
        if not file.exists() or (_is_copy(file, shipped) and not source.samefile(file)):
            shutil.copyfile(source, file)


def set_aside(weights: Path, start: Path | None) -> Path | None:
    """Keep a copy of weights that have no checkpoint and are themselves no mere copy."""
    originals = filter(None, [start, SHIPPED / weights.name])
    if not weights.exists() or checkpoint_of(weights).exists() or any(_is_copy(weights, own) for own in originals):
        return None
    return shutil.copyfile(weights, place_for_earlier(weights))
