"""Whether fine-tuning, as the manual gives it, learns a convention that the shipped weights lack: lower nadirs."""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from cardioseg.anatomy import COMMISSURES, LANDMARKS, NADIRS, OSTIA
from cardioseg.geometry.frame import plane_through
from cardioseg.io.markups import read_landmarks, write_landmarks

LOWER_MM = 2.0


def cardioseg(*arguments):
    subprocess.run([sys.executable, "-m", "cardioseg", *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)


def annulus(points):
    return plane_through(np.array([points[name] for name in NADIRS]), above_lps=points[COMMISSURES[0]])


def simulate(folder, seed):
    if not folder.exists():
        cardioseg("simulate", "-n", 10, "--seed", seed, "-o", folder)
        for file in folder.glob("*/valve/landmarks.mrk.json"):
            points = read_landmarks(file)
            write_landmarks(points | {name: points[name] - LOWER_MM * annulus(points).normal for name in NADIRS}, file)


def errors(folder, name, *weights):
    """The mean distance of the nadirs and of the other landmarks, and how much too high the nadirs are."""
    cardioseg("batch", folder / "unseen", "-o", folder / name, *weights)
    cardioseg(
        "evaluate", "--reference", folder / "unseen", "--prediction", folder / name, "-o", folder / f"{name}_scores"
    )
    summary = json.loads((folder / f"{name}_scores" / "summary.json").read_bytes())
    means, heights = {key: summary["landmarks"][key]["mean"] for key in LANDMARKS}, []
    for file in (folder / "unseen").glob("*/valve/landmarks.mrk.json"):
        found = read_landmarks(folder / name / file.relative_to(folder / "unseen"))
        heights += [annulus(read_landmarks(file)).height(found[key]) for key in NADIRS]
    nadirs, others = (np.mean([means[key] for key in keys]) for keys in (NADIRS, COMMISSURES + OSTIA))
    dice = summary["segments"]["rcc"]["dice"]["mean"]
    print(
        f"{name}: nadirs {nadirs:.2f} mm off, {np.mean(heights):.2f} too high; others {others:.2f}; RCC Dice {dice:.3f}"
    )
    return np.array([nadirs, abs(np.mean(heights))])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the cases, weights and results")
    folder = parser.parse_args().folder
    simulate(folder / "cases", 8001)
    simulate(folder / "unseen", 8002)
    before, start = errors(folder, "before"), time.perf_counter()
    cardioseg("train", "--data", folder / "cases", "-o", folder / "weights")
    print(f"Fine-tuning took {(time.perf_counter() - start) / 60:.1f} min")
    removed = 1 - errors(folder, "after", "--weights", folder / "weights") / before
    print(f"It removed {removed[0]:.0%} of the nadirs' whole error, and {removed[1]:.0%} of their offset")


if __name__ == "__main__":
    main()
