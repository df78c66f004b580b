"""A training's losses, as a table and as a picture."""

from pathlib import Path

from matplotlib.figure import Figure

from cardioseg.io.files import write_whole
from cardioseg.io.tables import as_csv
from cardioseg.training.checkpoint import History
from cardioseg.training.loop import VALIDATION


def write_curves(history: History, weights: Path) -> None:
    """Beside the weights, as `NAME_losses.csv` and `NAME_losses.png`."""
    names = list({name: None for row in history for name in row})
    table = weights.with_name(f"{weights.stem}_losses.csv")
    write_whole(table, as_csv(names, history))
    parts, steps = [name for name in names if name not in ("step", VALIDATION)], [row["step"] for row in history]
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    axes.plot(steps, [sum(row[name] for name in parts) for row in history], "k", label="training")
    for name in parts if len(parts) > 1 else ():
        axes.plot(steps, [row[name] for row in history], linewidth=0.7, label=name)
    if checked := [(row["step"], row[VALIDATION]) for row in history if VALIDATION in row]:
        axes.plot(*zip(*checked, strict=True), "ro-", label=VALIDATION)
    axes.set(xlabel="Step", ylabel="Loss", yscale="log", title=weights.stem)
    figure.legend(loc="outside right upper")
    figure.savefig(table.with_suffix(".png"), dpi=100)
