"""The valve job on case folders from `cardioseg simulate`, as `cardioseg evaluate` scores it, in the manual's form."""

import argparse
from pathlib import Path

import numpy as np

from cardioseg import run_batch
from cardioseg.anatomy import CUSPS
from cardioseg.evaluation.files import write_evaluation
from cardioseg.evaluation.job import compare_folders
from cardioseg.evaluation.tables import ALL
from cardioseg.measure.catalogue import PAPER_KEYS, PAPER_KINDS
from Testing.shapes import PAPER_ERROR_MM

FIGURES = {
    "Cases": lambda own: len(own.cases),
    "Landmark error, mm": lambda own: own.landmarks()[ALL].mean,
    "Root Dice, nadirs to junction": lambda own: own.segments["root"]["dice"].mean,
    "Root Dice, whole": lambda own: own.segments["whole_root"]["dice"].mean,
    "Cusp Dice": lambda own: np.mean([own.segments[cusp.key]["dice"].mean for cusp in CUSPS]),
    "The same sizes, SAPIEN 3": lambda own: own.sizing["size_sapien_3"]["agreement"],
    "The same sizes, Evolut PRO+": lambda own: own.sizing["size_evolut_pro_plus"]["agreement"],
}


def scored(description):
    """Run the job on the cases that the command line names, and evaluate it. A rerun runs only what has changed."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("cases", type=Path)
    parser.add_argument("-o", "--output", type=Path, required=True, help="for the results and their evaluation")
    parser.add_argument("--weights", type=Path)
    options = parser.parse_args()
    run_batch(options.cases, options.output / "results", weights=options.weights)
    tables, remarks = compare_folders(options.cases, options.output / "results")
    write_evaluation(tables, remarks, options.output / "evaluation")
    return options, tables


def main():
    _, tables = scored(__doc__)
    print("| |", " | ".join(tables.groups), "|")
    for title, figure in FIGURES.items():
        print(f"| {title} |", " | ".join(f"{figure(own):.3g}" for own in tables.groups.values()), "|")
    withheld = sum(tables.measurements[key].withheld for key in PAPER_KEYS)
    print(f"\n{sum(bool(case.failure) for case in tables.cases)} refused; {withheld} of the paper's values withheld")
    for kind, keys in PAPER_KINDS.items():
        print(f"| {kind} | {tables.absolute_error(keys).mean:.3f} | half the paper's: {PAPER_ERROR_MM[kind] / 2:.3f} |")
    for key, row in tables.measurements.items():
        if key not in PAPER_KEYS or key == "nadir_ring_perimeter":
            own = row.agreement
            if own.difference.n > 1:
                bias = f"{own.difference.mean:.2f} ± {own.difference.sd:.2f}"
                print(f"| {key} | {own.absolute_error.mean:.2f} | {bias} | {row.withheld} withheld |")
    zones = ("calcium_volume_valve", "calcium_volume_lvot")
    volumes = np.array([[case.values.get(key, (0, 0)) for key in zones] for case in tables.cases], float).sum(axis=1)
    wanted, found = np.nan_to_num(volumes[volumes[:, 0] > 200]).T
    errors = 100 * np.abs(found / wanted - 1)
    within = f"{(errors <= 15).sum()} within 15%"
    print(f"Calcium of {len(errors)}: mean {errors.mean():.1f}%, {within}, worst {errors.max():.0f}%")


if __name__ == "__main__":
    main()
