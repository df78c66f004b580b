"""The second paper's Table 1: Dice of each chamber from random surface points alone, beside a smoothed convex hull."""

import argparse
from pathlib import Path

import numpy as np
import vtk
from matplotlib.figure import Figure
from vtk.util import numpy_support

from cardioseg.anatomy import LA, LV, RA, RV
from cardioseg.chambers.job import Session
from cardioseg.evaluation.metrics import chamber_dice, dice
from cardioseg.geometry.masks import surface_lps
from cardioseg.geometry.volume import Volume
from cardioseg.io.images import read_volume
from cardioseg.simulation.cavities import cavities
from cardioseg.simulation.clicks import STYLES, clicks

COUNTS = (10, 15, 20, 30, 50, 100)
COLUMNS = (LA, LV, RA, RV)
PAPER = np.array(
    [
        (0.776, 0.797, 0.744, 0.742),
        (0.811, 0.827, 0.783, 0.792),
        (0.836, 0.844, 0.816, 0.810),
        (0.851, 0.866, 0.846, 0.833),
        (0.886, 0.889, 0.869, 0.864),
        (0.917, 0.915, 0.900, 0.901),
    ]
)


def smoothed_hull(points_lps, grid):
    """As MarkupsToModel makes it for Slicer's Surface Cut: the convex hull, after three butterfly subdivisions."""
    cloud, points = vtk.vtkPolyData(), vtk.vtkPoints()
    points.SetData(numpy_support.numpy_to_vtk(grid.to_index(points_lps)[:, ::-1].copy(), deep=True))
    cloud.SetPoints(points)
    hull = (
        vtk.vtkDelaunay3D()
        >> vtk.vtkDataSetSurfaceFilter()
        >> vtk.vtkButterflySubdivisionFilter(number_of_subdivisions=3)
    )
    stencil = vtk.vtkPolyDataToImageStencil(
        output_whole_extent=[end for side in grid.shape[::-1] for end in (0, side - 1)]
    )
    image = (hull >> stencil >> vtk.vtkImageStencilToImage(inside_value=1, outside_value=0))(cloud)
    return numpy_support.vtk_to_numpy(image.GetPointData().GetScalars()).reshape(grid.shape) > 0


def score(path, options):
    """Dice by method, count, chamber and draw. Points that are refused score 0."""
    labels = cavities(read_volume(path)).trimmed(12)
    blank, rng = Volume(np.zeros(labels.grid.shape, np.int16), labels.grid), np.random.default_rng(options.seed)
    session, scores = Session(blank), np.zeros((2, len(COUNTS), len(COLUMNS), options.draws))
    for column, chamber in enumerate(COLUMNS):
        border, mask = (
            surface_lps(labels, chamber.label),
            Volume(labels.array == chamber.label, labels.grid).trimmed(12),
        )
        for row, draw in np.ndindex(len(COUNTS), options.draws):
            points = clicks(rng, border, COUNTS[row], style=options.style, error_mm=options.error)
            result = session.segment({chamber: points}, shape_only=True, device="cpu", weights=options.weights)
            scores[0, row, column, draw] = chamber_dice(labels, result.labels)[chamber.key] if result.labels else 0
            scores[1, row, column, draw] = dice(smoothed_hull(points, mask.grid), mask.array)
    return scores


def print_table(title, scores):
    print(f"\n{title}\n| Points |", " | ".join(c.key.upper() for c in COLUMNS), "| Mean | Paper | Hull |")
    for count, ours, hull, paper in zip(COUNTS, *scores, PAPER, strict=True):
        cells = [f"{own.mean():.3f} ± {own.std():.3f} ({theirs:.3f})" for own, theirs in zip(ours, paper, strict=True)]
        print(f"| {count} |", " | ".join(cells), f"| {ours.mean():.3f} | {paper.mean():.3f} | {hull.mean():.3f} |")


def plot(groups, path):
    figure = Figure(figsize=(11, 3.1), layout="constrained")
    for column, axes in enumerate(figure.subplots(1, len(COLUMNS), sharey=True)):
        for (name, scores), colour in zip(groups.items(), ("C0", "C1"), strict=False):
            axes.plot(COUNTS, scores[0, :, column].mean(-1), f"{colour}o-", label=f"CardioSeg, {name}")
            axes.plot(COUNTS, scores[1, :, column].mean(-1), f"{colour}:", label=f"Smoothed hull, {name}")
        axes.plot(COUNTS, PAPER[:, column], "ks--", label="Paper, on its own 16 scans")
        axes.set(title=COLUMNS[column].name, xscale="log", xlabel="Points", ylim=(0.55, 1))
        axes.set_xticks(COUNTS, COUNTS, minor=False)
        axes.minorticks_off()
        axes.grid(alpha=0.3)
    figure.axes[0].set_ylabel("Dice")
    figure.axes[0].legend(fontsize=8)
    figure.savefig(path, dpi=100)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("smooth", type=Path, nargs="+", help="label maps of whole hearts")
    parser.add_argument("--trabeculated", type=Path, nargs="+", default=[], help="more, which are reported apart")
    parser.add_argument("--draws", type=int, default=10)
    parser.add_argument("--seed", type=int, default=4001)
    parser.add_argument("--style", choices=STYLES, default="random")
    parser.add_argument("--error", type=float, default=0.0, help="standard deviation of a click along each axis, in mm")
    parser.add_argument("--weights", type=Path)
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    vtk.vtkObject.GlobalWarningDisplayOff()  # about flat tetrahedra, which do not change a hull
    groups = {
        name: np.concatenate([score(path, options) for path in paths], axis=-1)
        for name, paths in (("smooth", options.smooth), ("trabeculated", options.trabeculated))
        if paths
    }
    for name, scores in groups.items():
        print_table(f"{name}: {np.count_nonzero(scores[0] == 0)} of {scores[0].size} draws refused", scores)
    if options.plot:
        plot(groups, options.plot)


if __name__ == "__main__":
    main()
