"""The valve job as users call it."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike

from cardioseg.choices import Choices
from cardioseg.errors import InputError
from cardioseg.geometry.volume import Volume
from cardioseg.io.hounsfield import not_hounsfield, without_padding
from cardioseg.io.images import ImageSource, checksum
from cardioseg.io.listing import Series
from cardioseg.jobs import Progress, unwatched
from cardioseg.measure.result import refused
from cardioseg.measure.valve_cycle import valve_cycle
from cardioseg.networks.loaded import Networks, with_networks
from cardioseg.networks.presets import VALVE_STAGES
from cardioseg.phases import chosen_scan, over_phases
from cardioseg.results import Provenance, ValveResult
from cardioseg.valve.cascade import run_cascade
from cardioseg.valve.stages import Stages


def segment_valve(
    ct: ImageSource | Series,
    *,
    series: str | int | None = None,
    phase: str | float | None = None,
    systole: str | float | None = None,
    diastole: str | float | None = None,
    device: str = "auto",
    weights: str | PathLike[str] | None = None,
    start_lps: ArrayLike | None = None,
    progress: Progress = unwatched,
    **choices: Any,
) -> ValveResult:
    """Find the landmarks, root and cusps in a contrast CT, and measure them.

    Args:
        ct: A NIfTI, NRRD or MetaImage file, a DICOM folder or a SimpleITK image.
        series: Which series of a DICOM folder, if none is clearly the best.
        phase: One cardiac phase, as `75%`, `300ms` or a number. Without it, every phase is run.
        systole: The phase to take as systole, in place of the one that would be chosen.
        diastole: Likewise.
        device: `auto` takes a usable GPU and otherwise the CPU; or `cpu`, `cuda`, `cuda:N`.
        weights: A folder of weights to use instead of the shipped ones.
        start_lps: A point in the root, for when the automatic search fails.
        progress: Called with the name of each stage and the fraction done.
        choices: `calcium_threshold_hu`, `virtual_valve_mm`, `lvot_depth_mm` and `valve_type`, as in `Choices`.

    Returns:
        The result. Its status is `refused` for a scan with no heart, no contrast, a cut root or a prosthesis.

    Raises:
        InputError: The scan or the weights cannot be read, or the device cannot be used.
    """
    if (chosen := Choices().but(**choices)).confirmed:
        raise InputError("a result can be confirmed only once it has been seen")
    start = None if start_lps is None else np.asarray(start_lps, float)

    def segment(volume: Volume, told: Progress) -> ValveResult:
        if start is not None and (start.shape != (3,) or not volume.grid.contains(start)):
            raise InputError(f"the starting point {start.tolist()} is not an LPS position inside the scan")
        settings = {**volume.tags} | ({} if start is None else {"start_lps_mm": str(start.round(2).tolist())})

        def run(networks: Networks, description: str) -> ValveResult:
            provenance = Provenance("valve", {}, networks.checksums, {"device": description} | settings)
            if finding := not_hounsfield(volume):
                return refused(provenance, [finding])
            return run_cascade(without_padding(volume), Stages(networks), provenance, told, start, chosen)

        with ThreadPoolExecutor(1) as pool:  # the search leaves a core idle
            digest = pool.submit(checksum, volume)
            result = with_networks(run, VALVE_STAGES, weights, device)
        return replace(result, choices=chosen, provenance=replace(result.provenance, inputs={"ct": digest.result()}))

    return over_phases(
        chosen_scan(ct, series, phase), segment, valve_cycle, progress, systole=systole, diastole=diastole
    )


@torch.inference_mode()
def warm_up() -> None:
    """Load the shipped networks and run each once, which a first job would otherwise wait for."""

    def run(networks: Networks, _description: str) -> None:
        for network in networks.by_stage.values():
            network.answer(torch.zeros(1, 1, *network.plan.shape, device=networks.device))

    with_networks(run, VALVE_STAGES, None, "auto")
