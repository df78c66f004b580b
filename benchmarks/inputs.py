"""The simulated scans that speed is measured on. Only `usual` was also profiled. They are made once, and kept."""

import subprocess
import sys
from pathlib import Path

FOLDER = Path("output/speed")
SLICES = {"small": 100, "usual": 200, "long": 2000}


def scan(name):
    """`small`, `usual` or `long`; or, as `usual_x3`, that many phases of one."""
    if not (path := FOLDER / f"{name}.nii.gz").exists():  # in a process of its own, whose memory nothing inherits
        subprocess.run([sys.executable, "-m", "benchmarks.inputs", name], check=True)
    return path


def case_list(name, count):
    """A batch that has this scan in every case."""
    path = FOLDER / f"{name}_{count}.csv"
    rows = "".join(f"case {number},{scan(name).name}\n" for number in range(count))
    path.write_text(f"case,ct\n{rows}", encoding="utf-8")
    return path


def _simulate(name):
    import numpy as np

    from cardioseg.geometry.frame import Frame
    from cardioseg.geometry.volume import AXIAL, Grid, Volume
    from cardioseg.io.images import read_ct, write_volume
    from cardioseg.simulation.cases import Case

    def noisy(voxels):
        for plane in voxels:
            plane += random.integers(-20, 21, plane.shape, np.int16)
        return voxels

    case, random, middle = (
        Case.gated(2004, 3 if name == "small" else 2),
        np.random.default_rng(0),
        np.array([0.0, 15, -5]),
    )
    if "_x" in name:
        one = read_ct(scan(name.partition("_x")[0]))
        made = Volume(noisy(np.stack([one.array] * int(name.partition("_x")[2]))), one.grid)
    elif name == "long":  # it holds the usual scan; beyond that the body is simulated coarsely
        usual, above = read_ct(scan("usual")), 300
        below = SLICES["long"] - SLICES["usual"] - above
        grid = Grid((SLICES["long"], 512, 512), usual.grid.to_lps(np.array([-below, 0, 0])), usual.grid.steps)
        made = Volume(noisy(case.ct(grid.binned(4)).array.repeat(4, 0).repeat(4, 1).repeat(4, 2)), grid)
        made.array[below:-above] = usual.array
    else:
        scale = SLICES["usual"] // SLICES[name]
        shape, spacing = (SLICES[name], 512 // scale, 512 // scale), np.array([0.7, 0.45, 0.45]) * scale**0.8
        made = case.ct(Grid.centred(Frame(middle, AXIAL), shape, spacing))
    FOLDER.mkdir(parents=True, exist_ok=True)
    write_volume(made, FOLDER / "draft.nii.gz")
    (FOLDER / "draft.nii.gz").replace(FOLDER / f"{name}.nii.gz")


if __name__ == "__main__":
    _simulate(sys.argv[1])
