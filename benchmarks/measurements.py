"""Error of the measurements when labels and landmarks are exact, at 0.3-0.6 mm and in random poses."""

import argparse
from collections import defaultdict
from dataclasses import replace

import numpy as np

from cardioseg import measure_valve
from cardioseg.anatomy import LANDMARKS
from cardioseg.geometry.frame import Frame
from cardioseg.geometry.volume import Grid
from cardioseg.simulation.cases import Case
from cardioseg.simulation.fields import random_rotation
from Testing.shapes import PAPER_ERROR_MM, TubeValve, kind_of

SEED = 2002


def simulated(rng, number, spacing):
    case = Case.gated(SEED, number)
    # A slab offset tears the labels, and the true lengths are those of the untorn valve.
    scan = replace(case.scan, scanner=replace(case.scan.scanner, slabs=np.zeros((0, 4))))
    points = scan.landmarks_lps()
    box = Grid.around(points, random_rotation(rng, 90), 1.0, margin_mm=12)
    grid = Grid.centred(Frame(box.corners().mean(axis=0), box.steps), tuple((box.shape / spacing).astype(int)), spacing)
    return (
        replace(case, scan=scan).labels(grid),
        dict(zip(LANDMARKS, points, strict=True)),
        scan.patient.root.true_measurements(),
    )


def analytic(rng, number, spacing):
    valve = TubeValve.random(rng, is_open=bool(number & 1))
    return valve.labels(spacing), valve.landmarks(), valve.answers()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=40, help="valves of each source")
    count, rng = parser.parse_args().count, np.random.default_rng(SEED)
    errors = defaultdict(lambda: defaultdict(list))
    for source in (simulated, analytic):
        for number in range(count):
            spacing = rng.uniform(0.3, 0.6, 3) if number // 4 % 2 else np.full(3, rng.uniform(0.3, 0.6))
            labels, landmarks, truth = source(rng, number, spacing)
            found = measure_valve(labels, landmarks).measurements
            for key, true in truth.items():
                error = np.nan if found[key].value is None else abs(found[key].value - true)
                errors[kind_of(key)][f"{source.__name__}, {'open' if number & 1 else 'closed'}"].append(error)
    print("| Mean absolute error, mm |", " | ".join(errors["coronary_height"]), "| half the paper's |")
    for kind, groups in errors.items():
        print(
            f"| {kind} |",
            " | ".join(f"{np.mean(group):.2f}" for group in groups.values()),
            f"| {PAPER_ERROR_MM[kind] / 2:.2f} |",
        )


if __name__ == "__main__":
    main()
