"""Pictures of the chambers on real scans: with no points and, where a folder holds point files, with those."""

import argparse
import json
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.spatial import KDTree

from cardioseg import segment_chambers
from cardioseg.anatomy import CHAMBERS
from cardioseg.geometry.masks import surface_lps
from cardioseg.geometry.volume import Volume
from cardioseg.io.images import read_ct

HALF_MM = 85
L, P, S = np.eye(3)


def sections(labels):
    """Three axial sections, two coronal and two sagittal, through the middles of chambers."""
    lv, rv, la, ra = (labels.mask(chamber.label).filled_lps().mean(axis=0) for chamber in CHAMBERS)
    middle = np.mean([lv, rv, la, ra], axis=0)
    planes = [(S, L, -P, at) for at in (lv - 12 * S, middle, la + 6 * S)]
    planes += [(P, L, S, at) for at in ((lv + rv) / 2, (lv + la) / 2)] + [(L, P, S, at) for at in ((rv + la) / 2, lv)]
    return [(middle + normal * ((at - middle) @ normal), right, up) for normal, right, up, at in planes]


def draw_row(row, ct, result, planes):
    steps = np.linspace(-HALF_MM, HALF_MM, 256)
    for axes, (centre, right, up) in zip(row, planes, strict=True):
        points = centre + steps[None, :, None] * right + steps[:, None, None] * up
        axes.imshow(ct.at(points), "gray", vmin=-150, vmax=500, origin="lower", extent=[-HALF_MM, HALF_MM] * 2)
        axes.axis("off")
        for chamber in CHAMBERS:
            share = Volume(result.labels.array == chamber.label, result.labels.grid).at(points)
            axes.contour(steps, steps, share, [0.5], colors=[chamber.colour], linewidths=0.9)
            offsets = result.points_lps.get(chamber.key, np.zeros((0, 3))) - centre
            near = offsets[np.abs(offsets @ np.cross(right, up)) < 2]
            axes.plot(near @ right, near @ up, "o", color=chamber.colour, markersize=4, markeredgecolor="black")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with reference.json")
    parser.add_argument("output", type=Path, help="the picture")
    parser.add_argument("--points", type=Path, help="a folder with SCAN_lv.csv and so on")
    options = parser.parse_args()
    known = json.loads((options.data / "reference.json").read_bytes())
    scans = {name: scan for name, scan in known.items() if "landmarks_lps_mm" in scan}
    figure = Figure(figsize=(7 * 2.8, len(scans) * 2.8), facecolor="black")
    rows = figure.subplots(
        len(scans), 7, gridspec_kw=dict.fromkeys(["left", "bottom", "wspace", "hspace"], 0) | {"right": 1, "top": 1}
    )
    for row, (name, scan) in zip(rows, scans.items(), strict=True):
        ct = read_ct(options.data / scan["path"])
        points = {c.key: options.points / f"{name}_{c.key}.csv" for c in CHAMBERS} if options.points else {}
        result = segment_chambers(ct, **points)
        draw_row(row, ct, result, sections(result.labels))
        if points:
            alone = segment_chambers(ct).labels
            gaps = [KDTree(surface_lps(alone, c.label)).query(result.points_lps[c.key])[0] for c in CHAMBERS]
            print(f"{name}: the points lie {np.mean(gaps):.1f} mm on average from the borders found without them")
        volumes = (result.measurements[f"volume_{chamber.key}"].value for chamber in CHAMBERS)
        print(name, *(f"{volume:.0f}" if volume else "-" for volume in volumes), *(f.message for f in result.findings))
    figure.savefig(options.output, dpi=100)


if __name__ == "__main__":
    main()
