"""Scatter and Bland-Altman plots."""

import base64
import io
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from cardioseg.evaluation.tables import Row

_ACROSS = 3
_DOTS: dict[str, Any] = {"marker": "o", "linestyle": "", "markersize": 3, "alpha": 0.6, "color": "#1f5fa8"}
_RULE: dict[str, Any] = {"color": "#666", "linewidth": 0.8}


def agreement_plots(rows: Mapping[str, Row]) -> str:
    """For each title, its two plots side by side. Returns a PNG as a data address."""
    lines = -(-len(rows) // _ACROSS)
    figure = Figure(figsize=(15, 2.7 * lines))
    layout = {
        "left": 0.05,
        "right": 0.99,
        "bottom": 0.19 / lines,
        "top": 1 - 0.11 / lines,
        "hspace": 0.55,
        "wspace": 0.45,
    }
    grid = figure.add_gridspec(lines, 2 * _ACROSS, **layout)
    for index, (title, row) in enumerate(rows.items()):
        scatter, differences = figure.add_subplot(grid[2 * index]), figure.add_subplot(grid[2 * index + 1])
        reference, prediction = row.pairs.T
        scatter.plot(reference, prediction, **_DOTS)
        scatter.axline((reference.mean(),) * 2, slope=1, **_RULE)
        scatter.set(xlabel="Reference", ylabel="Prediction")
        scatter.set_title(title, loc="left", fontsize=10, fontweight="bold", y=1.0)
        differences.plot(row.pairs.mean(axis=1), prediction - reference, **_DOTS)
        differences.axhline(float(np.mean(prediction - reference)), **_RULE)
        for limit in row.agreement.limits or ():
            differences.axhline(limit, linestyle="--", **_RULE)
        differences.set(xlabel="Mean of both", ylabel="Difference")
        for axes in (scatter, differences):
            axes.locator_params(nbins=3)
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=80, metadata={"Software": None})
    return f"data:image/png;base64,{base64.b64encode(picture.getvalue()).decode()}"
