"""The chambers job on case folders from `cardioseg simulate --chambers`, against their exact answers."""

import argparse
from collections import defaultdict
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from cardioseg import open_chambers
from cardioseg.anatomy import CHAMBERS
from cardioseg.chambers.job import Session
from cardioseg.chambers.survey import LEAST_BLOOD_HU
from cardioseg.evaluation.metrics import chamber_dice
from cardioseg.geometry.masks import surface_lps
from cardioseg.io.images import read_ct
from cardioseg.simulation.clicks import clicks

CLICK_ERROR_MM = 1.5
SETTINGS = {
    "Image, no points": (0, False),
    "Image, 3 points": (3, False),
    "Image, 10 points": (10, False),
    "Image, 50 points": (50, False),
    "10 points alone": (10, True),
    "50 points alone": (50, True),
}


def score(folder, weights, rng):
    """By setting and chamber: Dice, volume error in per cent, gap from points to border, strays, and HU."""
    truth, session = open_chambers(folder), Session(ct := read_ct(folder / "ct.nii.gz"))
    blood_hu = {c: np.median(ct.at(truth.labels.mask(c.label).filled_lps()[::20])) for c in CHAMBERS}
    drawn = {c: clicks(rng, surface_lps(truth.labels, c.label), 50, error_mm=CLICK_ERROR_MM) for c in CHAMBERS}
    for name, (count, shape_only) in SETTINGS.items():
        points = {chamber: own[:count] for chamber, own in drawn.items() if count}
        result = session.segment(points, shape_only=shape_only, device="auto", weights=weights)
        dice = chamber_dice(truth.labels, result.labels) if result.labels else defaultdict(float)
        for chamber in CHAMBERS:
            found, wanted = (r.measurements[f"volume_{chamber.key}"].value or np.nan for r in (result, truth))
            gaps = KDTree(surface_lps(result.labels, chamber.label)).query(points[chamber])[0] if count else [np.nan]
            strays = len(result.strays.get(chamber.key, ()))
            yield (
                name,
                chamber,
                (dice[chamber.key], 100 * abs(found / wanted - 1), np.mean(gaps), strays, blood_hu[chamber]),
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path)
    parser.add_argument("--weights", type=Path)
    options = parser.parse_args()
    table, folders = defaultdict(lambda: defaultdict(list)), sorted(options.cases.glob("case_*"))
    for number, folder in enumerate(folders):
        for name, chamber, figures in score(folder, options.weights, np.random.default_rng([4002, number])):
            table[name][chamber].append(figures)
        for name in ("Image, no points", "Image, 10 points"):
            print(folder.name, name, *(f"{own[-1][0]:.3f}" for own in table[name].values()), flush=True)
    headings = [c.key.upper() for c in CHAMBERS] + ["Mean Dice", "Volume error", "No volume", "Gap, mm", "Strays"]
    headings.append("Dice without contrast")
    print(f"\n{len(folders)} cases\n| |", " | ".join(headings), "|")
    for name, chambers in table.items():
        dice, error, gap, strays, blood_hu = np.moveaxis(np.array(list(chambers.values())), -1, 0)
        cells = [f"{value:.3f}" for value in (*dice.mean(axis=1), dice.mean())]
        cells += [f"{np.nanmean(error):.1f}%", f"{np.isnan(error).sum()}", f"{gap.mean():.2f}", f"{strays.sum():.0f}"]
        cells.append(f"{dice[blood_hu < LEAST_BLOOD_HU].mean():.3f} of {(blood_hu < LEAST_BLOOD_HU).sum()}")
        print(f"| {name} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
