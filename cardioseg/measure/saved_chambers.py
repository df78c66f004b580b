"""Opening a saved result of the chambers job."""

from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from cardioseg.anatomy import CHAMBERS
from cardioseg.errors import InputError
from cardioseg.geometry.volume import Volume
from cardioseg.io import case
from cardioseg.io.images import read_grid
from cardioseg.io.segmentation import read_labels
from cardioseg.io.summary import chambers_from_summary
from cardioseg.measure.chamber_cycle import chamber_cycle
from cardioseg.measure.chambers import CUT, measured, volume_key
from cardioseg.measure.cycle import reopened
from cardioseg.results import ChambersResult


def open_chambers(case_folder: str | PathLike[str]) -> ChambersResult:
    """Read a saved result, from a case's folder or its `chambers` folder. A changed segmentation is measured afresh.

    Raises:
        InputError: The folder holds no result or only a refusal, or its points are no longer those of its labels.
    """
    if cycle := reopened(Path(case_folder), ChambersResult.FOLDER, open_chambers, chambers_from_summary, chamber_cycle):
        return cycle
    folder, stored, changed = case.read_summary(Path(case_folder), ChambersResult.FOLDER, chambers_from_summary)
    if moved := sorted(changed & set(case.POINTS.values())):
        raise InputError(f"{folder / moved[0]} was changed after the job wrote it; run the job again with that file")
    grid, earlier = read_grid(folder / case.LABELS), folder / case.AUTOMATIC
    automatic = None
    if earlier.is_dir():  # it has no labels if the reader painted where the job had found nothing
        drawn = (earlier / case.SEGMENTATION).exists()
        automatic = open_chambers(earlier) if drawn else chambers_from_summary(case.load_summary(earlier))
    stored = replace(
        stored,
        labels=read_labels(folder / case.SEGMENTATION, CHAMBERS, may_be_empty=True),
        ct_grid=grid,
        automatic=automatic,
    )
    if case.SEGMENTATION not in changed:
        return stored
    # The scan is not at hand, so padding that cut a chamber is known only from what was stored.
    cut = {chamber.key: CUT for chamber in CHAMBERS if stored.measurements[volume_key(chamber)].reason == CUT}
    blank = Volume(np.broadcast_to(np.int16(0), grid.shape), grid)
    if automatic is None and stored.labels:  # the other label file is all that is left of what the job drew
        drawn_labels = read_labels(folder / case.LABELS, CHAMBERS).nearest_on(stored.labels.grid)
        automatic = measured(replace(stored, labels=drawn_labels, withheld={**stored.withheld, **cut}), blank)
    return replace(
        measured(replace(stored, withheld={**stored.withheld, **cut}, automatic=None), blank), automatic=automatic
    )
