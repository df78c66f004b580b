"""The chambers job as users call it."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from typing import Any

from cardioseg.anatomy import CHAMBERS, Chamber
from cardioseg.chambers.segmenter import Segmenter
from cardioseg.errors import InputError
from cardioseg.geometry.frame import Array
from cardioseg.geometry.volume import Volume
from cardioseg.io.images import ImageSource
from cardioseg.io.listing import Series
from cardioseg.io.points import PointSource, read_points
from cardioseg.jobs import Progress, unwatched
from cardioseg.measure.chamber_cycle import chamber_cycle
from cardioseg.measure.chambers import for_body
from cardioseg.networks.loaded import Networks, with_networks
from cardioseg.networks.presets import STAGES_RUN_BY
from cardioseg.phases import chosen_scan, over_phases
from cardioseg.results import Body, ChambersResult


def segment_chambers(
    ct: ImageSource | Series,
    *,
    series: str | int | None = None,
    phase: str | float | None = None,
    systole: str | float | None = None,
    diastole: str | float | None = None,
    lv: PointSource | None = None,
    rv: PointSource | None = None,
    la: PointSource | None = None,
    ra: PointSource | None = None,
    shape_only: bool = False,
    height_cm: float | None = None,
    weight_kg: float | None = None,
    device: str = "auto",
    weights: str | PathLike[str] | None = None,
    progress: Progress = unwatched,
) -> ChambersResult:
    """Segment the four heart chambers, and give their volumes.

    Args:
        ct: A NIfTI, NRRD or MetaImage file, a DICOM folder or a SimpleITK image.
        series: Which series of a DICOM folder, if none is clearly the best.
        phase: One cardiac phase, as `75%`, `300ms` or a number. Without it, every phase is run.
        systole: The phase to take as systole, in place of the one that would be chosen.
        diastole: Likewise.
        lv: Points on the left ventricle's border: a `.mrk.json`, `.fcsv` or CSV file, or LPS positions `(n, 3)`.
        rv: The same for the right ventricle.
        la: The same for the left atrium.
        ra: The same for the right atrium.
        shape_only: Use the points alone, which works on any image. It takes six or more for a chamber.
        height_cm: With `weight_kg`, it gives volumes indexed to body surface area.
        weight_kg: See `height_cm`.
        device: `auto` takes a usable GPU and otherwise the CPU; or `cpu`, `cuda`, `cuda:N`.
        weights: A folder of weights to use instead of the shipped ones.
        progress: Called with the name of each stage and the fraction done.

    Returns:
        The result. Its status is `refused` if there are no points and the scan shows no heart with contrast.

    Raises:
        InputError: A file cannot be read, or a chamber's points are too few, in one plane or far from it.
    """
    body = Body.of(height_cm, weight_kg)
    given = zip(CHAMBERS, (lv, rv, la, ra), strict=True)
    points = {chamber: read_points(source) for chamber, source in given if source is not None}
    if shape_only and not points:
        raise InputError("without the image, points are needed for at least one chamber")
    if isinstance(scan := chosen_scan(ct, series, phase), Series) and points:
        raise InputError(f"points belong to one phase, and the scan has {len(scan.phases)}; name theirs with --phase")

    def segment(volume: Volume, told: Progress) -> ChambersResult:
        options: dict[str, Any] = {"shape_only": shape_only, "device": device, "weights": weights}
        result = Session(volume).segment(points, progress=told, strict=True, **options)
        return for_body(replace(result, ct=_for_pictures(volume, result) if isinstance(scan, Series) else volume), body)

    return over_phases(scan, segment, chamber_cycle, progress, systole=systole, diastole=diastole)


def _for_pictures(ct: Volume, result: ChambersResult) -> Volume | None:
    """A small copy, so that a cycle does not hold all its phases."""
    if result.labels is None:
        return None
    near = ct.part(ct.grid.box(result.labels.grid.corners(), margin_mm=35)).thinned(1.0)
    return Volume(near.array.copy(), near.grid)


class Session:
    """One scan, kept between calls so that a new point costs little."""

    def __init__(self, ct: Volume) -> None:
        self._ct = ct
        self._segmenter: Segmenter | None = None

    def segment(
        self,
        points: Mapping[Chamber, Array],
        *,
        shape_only: bool,
        device: str,
        weights: str | PathLike[str] | None,
        progress: Progress = unwatched,
        strict: bool = False,
    ) -> ChambersResult:
        """With `strict`, points that are of no use raise an error. Otherwise they leave their chamber empty."""

        def run(networks: Networks, description: str) -> ChambersResult:
            if self._segmenter is None or self._segmenter.networks is not networks:
                self._segmenter = Segmenter(self._ct, networks)
            if strict and points:
                for chamber, fault in self._segmenter.faults(points, shape_only=shape_only).items():
                    raise InputError(f"{chamber.name}: {fault}")
            return self._segmenter.segment(points, shape_only=shape_only, device=description, progress=progress)

        return with_networks(run, STAGES_RUN_BY["chambers"], weights, device)
