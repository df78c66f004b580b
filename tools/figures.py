"""Draw the manual's figure of the measurements, from the very paths that are measured on a simulated valve."""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from cardioseg import measure_valve
from cardioseg.anatomy import CUSPS, RCC
from cardioseg.geometry.frame import Frame
from cardioseg.geometry.volume import Volume
from cardioseg.measure.result import valve_of
from cardioseg.simulation.cases import Case

PANELS = {
    "The root, from the side": (
        *("nadir_ring_perimeter", "lvot_perimeter", "commissure_ring_perimeter"),
        *("coronary_height_right", "ascending_aorta_diameter"),
    ),
    "The right cusp, from its sinus": ("insertion_length_rcc", "free_margin_length_rcc", "commissural_distance_rcc"),
    "The right cusp, in section": ("geometric_height_rcc", "effective_height_rcc"),
    "From the aorta": ("nadir_ring_perimeter", "annulus_min_diameter", "annulus_max_diameter", "sinus_diameter_rcc"),
}
STEPS = np.linspace(-30, 30, 241)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    truth = Case.gated(40, 0).truth()
    result = measure_valve(truth.labels, truth.landmarks_lps)
    plane, labels = valve_of(result).axis, result.labels
    x, y, z = Frame.along(plane.origin, z=plane.normal, x=result.landmarks_lps[RCC.nadir] - plane.origin).axes.T
    sinuses = plane.height(result.measurements["sinus_diameter_rcc"].path_lps).mean()
    views = [(19, x, z, 1.05), (8, y, z, 0.55), (8, x, z, 0.6), (sinuses, y, -x, 0.75)]
    figure = Figure(figsize=(13, 4.9), layout="constrained")
    for axes, (title, keys), (height, right, up, zoom) in zip(
        figure.subplots(1, 4), PANELS.items(), views, strict=True
    ):
        centre, steps = plane.origin + height * z, zoom * STEPS
        places = centre + steps[None, :, None] * right + steps[:, None, None] * up
        depths = np.arange(0, 16, 0.5) if "sinus" in title else [0]
        for mask, colour in [(labels.array > 0, "0.92"), *((labels.array == c.label, "0.7") for c in CUSPS)]:
            shares = np.max([Volume(mask, labels.grid).at(places + depth * x) for depth in depths], axis=0)
            if "sinus" not in title or colour == "0.92" or mask[labels.array == RCC.label].all():
                axes.contourf(steps, steps, shares, [0.5, 2], colors=[colour])
        for key in keys:
            path = result.measurements[key].path_lps - centre
            axes.plot(path @ right, path @ up, linewidth=2, label=key)
        axes.set(title=title, aspect=1, xticks=[], yticks=[])
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, 0), frameon=False, fontsize=9)
    figure.savefig(parser.parse_args().output, dpi=90, bbox_inches="tight", metadata={"Software": None})


if __name__ == "__main__":
    main()
