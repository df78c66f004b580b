"""Simulated cases as folders. This is the only part of the simulator that touches files."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from cardioseg.errors import InputError
from cardioseg.geometry.volume import Volume
from cardioseg.io.case import CT, save_result
from cardioseg.io.case_scan import write_scan
from cardioseg.io.images import read_volume
from cardioseg.simulation.cases import Case
from cardioseg.simulation.heart import NEEDED_LABELS
from cardioseg.simulation.heart_cases import HeartCase

_EXAMPLE = 40, 2  # the seed and number of a case of usual size


def read_hearts(paths: Sequence[Path]) -> list[Volume]:
    """Whole-heart label maps, given as files or as folders of them."""
    hearts = []
    for path in paths:
        files = (
            sorted(f for f in path.iterdir() if f.name.endswith((".nii", ".nii.gz", ".nrrd", ".mha")))
            if path.is_dir()
            else [path]
        )
        if not files:
            raise InputError(f"{path} holds no label maps")
        for file in files:
            hearts.append(read_volume(file))
            if hearts[-1].array.min() < 0 or np.setdiff1d(NEEDED_LABELS, hearts[-1].array).size:
                raise InputError(
                    f"{file} is not a heart with labels 1 LV, 2 RV, 3 LA, 4 RA, 6 aorta and 7 pulmonary artery"
                )
    return hearts


def write_cases(
    folder: Path, count: int, seed: int, hearts: Sequence[Volume], *, chambers: bool = False, mixed: bool = False
) -> Iterator[Path]:
    """Write `case_000` onwards, each with its CT and its exact answers, yielding each folder when it is whole."""
    folders = [folder / f"case_{number:03d}" for number in range(count)]
    if taken := [case_folder for case_folder in folders if (case_folder / CT).exists()]:
        raise InputError(f"{taken[0]} already holds a scan; choose another folder")
    for number, case_folder in enumerate(folders):
        if chambers:
            heart = HeartCase(Case.gated(seed, number, hearts))
            save_result(heart.truth(ct := heart.ct()), case_folder)
        else:
            case = (Case.mixed if mixed else Case.gated)(seed, number, hearts)
            ct = case.ct(case.ct_grid())
            save_result(case.truth(ct.grid), case_folder)
        write_scan([ct], case_folder)
        yield case_folder


def example_ct() -> Volume:
    """A closed, calcified valve in a procedural heart, for trying things out."""
    case = Case.gated(*_EXAMPLE)
    return case.ct(case.ct_grid())


def example_heart_ct() -> Volume:
    """The whole of that heart, in voxels of 1 mm."""
    return HeartCase(Case.gated(*_EXAMPLE)).ct(1.0)


def write_example(folder: Path) -> Path:
    ct = example_ct()
    if (folder / CT).exists():
        earlier = read_volume(folder / CT)
        if earlier.grid.shape != ct.grid.shape or not np.allclose(earlier.array, ct.array, atol=2):
            raise InputError(f"{folder} already holds another scan; choose another folder")
        (folder / CT).unlink()
    return write_scan([ct], folder)
