"""The process in which 3D Slicer runs anything that needs torch.

It speaks through a `channel`, and names its `device` once it is ready. A request's folder holds the scan's voxels.
"""

import gc
import importlib
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cardioseg.chambers.job import Session
    from cardioseg.geometry.volume import Volume
    from cardioseg.jobs import Progress

VOXELS = "voxels.raw"


class _Jobs:
    """One method for each job. A request for the chambers that brings no voxels is about the last one's scan."""

    def __init__(self) -> None:
        self._session: Session | None = None

    def example(self, _request: dict[str, Any], progress: "Progress", of: str) -> object:
        from cardioseg.simulation.files import example_ct, example_heart_ct

        progress("Simulating a CT", 0.0)
        return example_ct() if of == "valve" else example_heart_ct()

    def valve(self, request: dict[str, Any], progress: "Progress", **options: Any) -> object:
        from cardioseg.valve.job import segment_valve

        return segment_valve(_scan(request), progress=progress, **options)

    def chambers(self, request: dict[str, Any], progress: "Progress", points: dict[str, Any], **options: Any) -> object:
        from cardioseg.anatomy import CHAMBERS
        from cardioseg.chambers.job import Session
        from cardioseg.io.points import read_points

        if self._session is None or "shape" in request:
            self._session = Session(_scan(request))
        given = {chamber: read_points(points[chamber.key]) for chamber in CHAMBERS if chamber.key in points}
        return self._session.segment(given, progress=progress, **options)


def _scan(request: dict[str, Any]) -> "Volume":
    import numpy as np

    from cardioseg.geometry.volume import Grid, Volume
    from cardioseg.io.images import read_ct

    grid = Grid(tuple(request["shape"]), np.array(request["origin"]), np.array(request["steps"]))
    voxels = np.fromfile(Path(request["folder"]) / VOXELS, request["dtype"]).reshape(grid.shape)
    return read_ct(Volume(voxels, grid, tags=request["tags"]))


def main() -> None:
    from cardioseg.channel import open_channel, serve

    requests, reply = open_channel()
    importlib.import_module("cardioseg.chambers.job")  # all this now, while the user is still choosing a scan
    from cardioseg.networks.device import choose_device
    from cardioseg.valve.job import warm_up

    warm_up()
    gc.freeze()
    reply(device=choose_device()[1])
    serve(_Jobs(), requests, reply)


if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).resolve().parents[1])  # Slicer does not pass a clone's path on
    main()
