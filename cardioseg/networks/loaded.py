"""A job's networks, loaded once and kept, on the best device that works."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TypeVar

import numpy as np
import torch
from torch import Tensor

from cardioseg.errors import InputError
from cardioseg.geometry.volume import Grid, Volume
from cardioseg.io.files import file_checksum
from cardioseg.networks.device import choose_device, first_line
from cardioseg.networks.network import Network
from cardioseg.networks.presets import SHIPPED, weights_file
from cardioseg.networks.sampling import absolute_greys, view
from cardioseg.networks.weights import load_network

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Networks:
    """A loaded set of weights, which can serve any number of scans."""

    by_stage: dict[str, Network]
    checksums: dict[str, str]
    device: torch.device

    def search(self, ct: Volume) -> tuple[Tensor, Grid]:
        """The locator's probabilities over the whole scan: background, the four chambers, aorta and aortic valve."""
        locator = self.by_stage["locator"]
        grid = Grid.around(
            ct.grid.corners(), np.eye(3), locator.plan.spacing_mm, margin_mm=8, multiple=locator.plan.stride
        )
        return locator.answer(absolute_greys(view(ct, grid, self.device))[None, None]).labels[0].softmax(0), grid


def with_networks(
    job: Callable[[Networks, str], T], stages: tuple[str, ...], weights: str | PathLike[str] | None, device: str
) -> T:
    """Call `job` with the networks and their device's description. If `auto` chose a GPU that fails, use the CPU."""
    folder = Path(weights or SHIPPED)
    file_times = tuple(file.stat().st_mtime_ns for file in sorted(folder.glob("*.safetensors")))
    chosen, description = choose_device(device)
    try:
        return job(_load(folder, stages, chosen, file_times), description)
    except RuntimeError as error:  # a full GPU raises this too, from torch or from any of its libraries
        if chosen.type == "cpu":
            raise
        if device != "auto":
            raise InputError(f"{device} could not run this scan: {first_line(error)}") from error
        cause = first_line(error)
    return job(_load(folder, stages, torch.device("cpu"), file_times), f"CPU, because the GPU failed: {cause}")


@functools.lru_cache(maxsize=4)
def _load(folder: Path, stages: tuple[str, ...], device: torch.device, _file_times: tuple[int, ...]) -> Networks:
    files = {stage: weights_file(folder, stage) for stage in stages}
    networks = {stage: load_network(path).to(device) for stage, path in files.items()}
    checksums = {path.name: file_checksum(path) for path in files.values()}
    return Networks(networks, checksums, device)
