"""An image file or a SimpleITK image, 3D or 4D, as a series of phases."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import SimpleITK as sitk

from cardioseg.errors import InputError
from cardioseg.geometry.volume import Grid, Volume
from cardioseg.io.dicom import modality_fault
from cardioseg.io.image_files import Header, metadata, opened, read_file, spatial_grid
from cardioseg.io.listing import Phase, Series, in_order
from cardioseg.io.nrrd_lists import nrrd_fields, read_item


@dataclass(frozen=True, eq=False)
class _Voxels:
    """`index` counts along the fourth axis, or along NRRD's list axis, which ITK takes for a voxel's components."""

    source: Path | sitk.Image
    spatial: Grid
    index: int | None
    is_list: bool

    def grid(self) -> Grid:
        return self.spatial

    def read(self) -> Volume:
        if isinstance(self.source, sitk.Image):
            whole = sitk.GetArrayViewFromImage(self.source)
            array = (whole if self.index is None else whole[self.index]).copy()
        elif self.is_list:
            array = read_item(self.source, self.index or 0)
        else:
            array = sitk.GetArrayFromImage(read_file(self.source, self.index))
        if array.dtype.kind == "c":
            raise InputError("the image holds complex numbers, so it is not a CT")
        return Volume(array.reshape(self.spatial.shape), self.spatial)


def list_image(source: Path | sitk.Image) -> Series:
    if isinstance(source, sitk.Image):
        return _series(source, source, source.GetNumberOfComponentsPerPixel())
    with opened(source) as header:
        return _series(source, header, header.GetNumberOfComponents())


def _series(source: Path | sitk.Image, header: Header, components: int) -> Series:
    size, is_list = header.GetSize(), components > 1
    nrrd = nrrd_fields(source) if isinstance(source, Path) else {}
    if len(size) < 3 or min(size[:3]) < 2:
        raise InputError(f"a 3D volume is needed, but this image is 2D ({' x '.join(map(str, size))})")
    if len(size) + is_list > 4 or (is_list and "list" not in nrrd.get("kinds", [])):
        raise InputError("one value a voxel is needed, but this image holds colours, vectors or more than four axes")
    if fault := modality_fault(metadata(header, "0008|0060") or "CT"):
        raise InputError(f"this image cannot be used: {fault}")
    if metadata(header, "qform_code") == metadata(header, "sform_code") == "0" or metadata(header, "nifti_type") == "0":
        raise InputError("the header gives no orientation, so left cannot be told from right; convert the scan again")

    grid, count = spatial_grid(header), components if is_list else (*size, 1)[3]
    number = re.fullmatch(r"\d{1,12}", metadata(header, "0020|0011"))
    plain = Phase(
        _Voxels(source, grid, None, False),
        series_number=int(number[0]) if number else None,
        patient_position=metadata(header, "0018|5100"),
    )
    if count > 1:
        phases = [
            replace(plain, voxels=_Voxels(source, grid, index, is_list), percent=percent)
            for index, percent in enumerate(_percents(header, nrrd.get("units", []), count))
        ]
    else:
        phases = [replace(plain, percent=stated_numbers(metadata(header, "0020|9241"), 1)[0])]
    return Series(number[0] if number else "1", in_order(phases), shape=grid.shape, slice_mm=float(grid.spacing.max()))


def _percents(header: Header, units: list[str], count: int) -> list[float | None]:
    values = metadata(header, "axis 0 index values") or metadata(header, "axis 3 index values")
    return stated_percents(partial(metadata, header), "%" if '"%"' in units else "", values, count)


def stated_percents(attribute: Callable[[str], str], unit: str, index_values: str, count: int) -> list[float | None]:
    """As 3D Slicer has them in a multi-volume or a sequence. Index values without that unit only count frames."""
    if attribute("MultiVolume.FrameIdentifyingDICOMTagUnits") == "%":
        return stated_numbers(attribute("MultiVolume.FrameLabels").replace(",", " "), count)
    return stated_numbers(index_values if unit == "%" else "", count)


def stated_numbers(text: str, count: int) -> list[float | None]:
    words = text.split()
    if len(words) == count and all(re.fullmatch(r"\d{1,3}(\.\d*)?", word) for word in words):
        return [float(word) for word in words]
    return [None] * count
