"""The valve job on real scans, against the landmarks and outcomes in a folder's reference.json."""

import argparse
import json
from pathlib import Path

import numpy as np

from benchmarks.overlays import draw_overlay
from cardioseg import segment_valve
from cardioseg.anatomy import CUSPS
from cardioseg.evaluation.comparison import compare
from cardioseg.io.images import read_ct
from cardioseg.results import Measurement, Provenance, ValveResult

PERIMETER = "nadir_ring_perimeter"


def cusps_named_rightly(result, reference):
    """Each cusp's label must lie nearer to its own reference nadir than to the other two."""
    nadirs = np.array([reference[cusp.nadir] for cusp in CUSPS])
    masks = [result.labels.mask(cusp.label).filled_lps() for cusp in CUSPS]
    return all(
        len(mask) and np.linalg.norm(nadirs - mask.mean(axis=0), axis=1).argmin() == i for i, mask in enumerate(masks)
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--weights", type=Path)
    parser.add_argument("--pictures", type=Path, help="folder for overlays")
    options = parser.parse_args()
    print(
        "| Scan | Expected | Status | Findings | Landmark error, mm (worst) | Cusp names | Perimeter, mm (reference) |"
    )
    for name, scan in json.loads((options.data / "reference.json").read_bytes()).items():
        ct = read_ct(options.data / scan["path"])
        result = segment_valve(ct, weights=options.weights)
        row = [name, scan["expected"], result.status, ", ".join(finding.code for finding in result.findings)]
        reference = {key: np.array(point) for key, point in scan.get("landmarks_lps_mm", {}).items()}
        if reference and result.labels is not None:
            perimeter = {PERIMETER: Measurement(scan["annulus_perimeter_mm"])}
            scores = compare(name, ValveResult(Provenance("reference"), perimeter, landmarks_lps=reference), result)
            errors, (wanted, found) = list(scores.landmarks["final"].values()), scores.values[PERIMETER]
            row += [
                f"{np.mean(errors):.2f} ({max(errors):.1f})",
                "right" if cusps_named_rightly(result, reference) else "WRONG",
                f"{found or np.nan:.1f} ({wanted})",
            ]
        print("|", " | ".join(row), "|", flush=True)
        if options.pictures and result.labels is not None:
            options.pictures.mkdir(parents=True, exist_ok=True)
            draw_overlay(ct, result, options.pictures / f"{name}.png", reference)


if __name__ == "__main__":
    main()
