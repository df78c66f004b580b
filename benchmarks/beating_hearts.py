"""Both jobs on simulated beating hearts: ejection fractions, and the phases that are chosen."""

import argparse
from pathlib import Path

import numpy as np

from cardioseg import segment_chambers, segment_valve
from cardioseg.io.listing import Phase, Series, in_order
from cardioseg.simulation.beat import Beat
from cardioseg.simulation.files import read_hearts


class Simulated:
    """A phase that is made when it is read."""

    def __init__(self, make, grid):
        self.read, self.grid = make, lambda: grid


def series_of(scans, percents, *, timed):
    phases = (
        Phase(scan, percent=float(percent) if timed else None) for scan, percent in zip(scans, percents, strict=True)
    )
    return Series("1", in_order(phases))


def frames_apart(result, name, percent, percents):
    """From the phase that is nearest to the true moment, round the cycle."""
    if (index := result.cycle.chosen[name]) is None:
        return np.inf
    nearest = np.abs((percents - percent + 50) % 100 - 50).argmin()
    return min((index - nearest) % len(percents), (nearest - index) % len(percents))


def score(beat, percents, timed):
    hearts = [beat.at(percent) for percent in percents]
    scans = [heart.ct(1.25) for heart in hearts]
    found = segment_chambers(series_of([Simulated(lambda ct=ct: ct, ct.grid) for ct in scans], percents, timed=timed))
    true = np.array(
        [[np.count_nonzero(labels.array == label) for label in (1, 2)] for labels in (h.labels(2.0) for h in hearts)]
    )
    fractions = 100 * (1 - true.min(axis=0) / true.max(axis=0))
    errors = [(found.measurements[f"ejection_fraction_{key}"].value or np.inf) for key in ("lv", "rv")] - fractions

    grid = hearts[0].case.ct_grid((90, 90, 90))
    valve = segment_valve(
        series_of([Simulated(lambda h=h: h.case.ct(grid), grid) for h in hearts], percents, timed=timed)
    )
    return {
        "true LV ejection fraction": fractions[0],
        "LV error": errors[0],
        "RV error": errors[1],
        "end-systole": frames_apart(found, "systole", percents[true[:, 0].argmin()], percents),
        "end-diastole": frames_apart(found, "diastole", percents[true[:, 0].argmax()], percents),
        "widest annulus": frames_apart(valve, "systole", beat.widest, percents),
        "middle of the closed valve": frames_apart(valve, "diastole", (beat.closes + beat.opens + 100) / 2, percents),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("hearts", type=Path, nargs="*")
    parser.add_argument("-n", "--count", type=int, default=5)
    parser.add_argument("--seed", type=int, default=6001)
    options = parser.parse_args()
    hearts, percents = read_hearts(options.hearts), np.arange(0, 100, 10)
    print("Errors are in points, and phases in frames from the true one. Every second scan states no R-R times.")
    for index in range(options.count):
        figures = score(Beat(options.seed, 5 * index, hearts), percents, timed=index % 2 == 0)
        print("; ".join(f"{name} {value:.3g}" for name, value in figures.items()), flush=True)


if __name__ == "__main__":
    main()
