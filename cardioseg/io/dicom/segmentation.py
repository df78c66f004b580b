"""Labels as a DICOM Segmentation, on the very slices of the scan."""

from pathlib import Path
from typing import Any, NamedTuple

import highdicom as hd
import numpy as np
import pydicom
from pydicom.sr.coding import Code

from cardioseg import __version__
from cardioseg.anatomy import Structure
from cardioseg.errors import InputError
from cardioseg.geometry.volume import Grid
from cardioseg.io.dicom.stack import Stack
from cardioseg.jobs import JOBS
from cardioseg.results import Result

MAKER = "CardioSeg"

_STRUCTURE = Code("123037004", "SCT", "Anatomical Structure")
_ARTIFICIAL_INTELLIGENCE = Code("123110", "DCM", "Artificial Intelligence")
# The standard lets these be empty but not absent. Anonymisers remove them all the same.
_MAY_BE_EMPTY = "PatientID PatientName PatientBirthDate PatientSex AccessionNumber StudyID StudyDate StudyTime"
_NEEDED = ("SOPClassUID", "SOPInstanceUID", "StudyInstanceUID", "FrameOfReferenceUID")


class Segmented(NamedTuple):
    """`sources` are the headers of the images that it refers to, and `phase` is its key in a cycle."""

    segmentation: hd.seg.Segmentation
    sources: list[pydicom.Dataset]
    phase: str | None


def code_of(structure: Structure) -> Code:
    return Code(structure.code, "SCT", structure.name)


def new_series(result: Result, offset: int, phase: str | None = None) -> dict[str, Any]:
    """What every object that we write says of itself."""
    return {
        "series_instance_uid": hd.UID(),
        "series_number": 9000 + offset,
        "series_description": f"{MAKER} {result.FOLDER}{f' {phase}' if phase else ''}, for research",
        "sop_instance_uid": hd.UID(),
        "instance_number": 1,
        "manufacturer": MAKER,
        "manufacturer_model_name": MAKER,
        "software_versions": __version__,
    }


def segmented(result: Result, stack: Stack, phase: str | None, number: int) -> Segmented:
    assert result.labels is not None
    labels, steps = result.labels.trimmed(), np.column_stack([stack.normal, stack.in_plane])
    reached = labels.grid.padded(1).corners() @ stack.normal
    near = (stack.heights >= reached.min()) & (stack.heights <= reached.max())
    slices = [stack.layers[index][0] for index in np.flatnonzero(near)]
    planes = [labels.nearest_on(Grid((1, *stack.plane.shape), np.array(own.position), steps)).array for own in slices]
    if not any(plane.any() for plane in planes):
        raise InputError("no slice of the scan shows the labels, so there is nothing to write as DICOM")

    sources = [_header(path) for path in dict.fromkeys(own.path for own in slices)]
    placement: dict[str, Any] = {"source_images": sources}
    if "PerFrameFunctionalGroupsSequence" in sources[0]:  # its other frames may be of other phases
        placement = {
            "source_images": sources[:1],
            "further_source_images": sources[1:],
            "plane_positions": [hd.PlanePositionSequence("PATIENT", own.position) for own in slices],
            "plane_orientation": hd.PlaneOrientationSequence("PATIENT", stack.plane.orientation),
            "pixel_measures": hd.PixelMeasuresSequence(stack.plane.spacing, slices[0].thickness or None),
        }
    made = hd.seg.Segmentation(
        pixel_array=np.concatenate(planes),
        segmentation_type="BINARY",
        segment_descriptions=[_description(result, structure) for structure in result.STRUCTURES],
        device_serial_number="none",
        **placement,
        **new_series(result, number, phase),
    )
    return Segmented(made, sources, phase)


def _header(path: Path) -> pydicom.Dataset:
    data = pydicom.dcmread(path, stop_before_pixels=True, force=True)
    if lacking := [keyword for keyword in _NEEDED if not data.get(keyword)]:
        raise InputError(f"DICOM cannot be written, because the scan's images have no {' or '.join(lacking)}")
    data.decode()  # from the scan's character set, so that names can be written in ours
    for keyword in _MAY_BE_EMPTY.split():
        data.setdefault(keyword, "")
    return data


def _description(result: Result, structure: Structure) -> hd.seg.SegmentDescription:
    by_networks_alone = result.provenance.job in JOBS and not result.edited
    return hd.seg.SegmentDescription(
        structure.label,
        structure.name,
        _STRUCTURE,
        code_of(structure),
        "AUTOMATIC" if by_networks_alone and not getattr(result, "points_lps", None) else "SEMIAUTOMATIC",
        hd.AlgorithmIdentificationSequence(MAKER, _ARTIFICIAL_INTELLIGENCE, __version__),
        tracking_uid=hd.UID(),
        tracking_id=structure.key,
        display_color=hd.color.CIELabColor.from_rgb(*(round(255 * share) for share in structure.colour)),
    )
