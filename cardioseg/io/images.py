"""Scans and other images, to and from volumes."""

import hashlib
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import numpy as np
import SimpleITK as sitk

from cardioseg.errors import InputError
from cardioseg.geometry.volume import Grid, Volume
from cardioseg.io.choice import choose, only_phase
from cardioseg.io.dicom import is_dicom
from cardioseg.io.image_files import Header, opened, place, read_file, spatial_grid
from cardioseg.io.image_series import list_image
from cardioseg.io.itk import itk_name, quiet
from cardioseg.io.limits import check_scan
from cardioseg.io.listing import Series

ScanSource: TypeAlias = str | PathLike[str] | sitk.Image
ImageSource: TypeAlias = ScanSource | Volume

_NIFTI_HEADER_BYTES = 352


def list_series(source: ScanSource) -> tuple[Series, ...]:
    """Every series of a file, a folder of DICOM files or an image, by patient and study. Only headers are read."""
    if isinstance(source, sitk.Image):
        return (list_image(source),)
    if _holds_dicom(source):
        from cardioseg.io.dicom.series import list_dicom

        return list_dicom(Path(source))
    return (list_image(Path(source)),)


def find_series(source: ScanSource, *, series: str | int | None = None, phase: str | float | None = None) -> Series:
    """The series that a job would take, with all its phases unless one is named. Only headers are read."""
    return choose(list_series(source), series, phase)


def read_ct(source: ImageSource, *, series: str | int | None = None, phase: str | float | None = None) -> Volume:
    """One phase of one scan.

    Args:
        source: A NIfTI, NRRD, MetaImage or multi-frame DICOM file, a folder of DICOM files, or an image.
        series: A series' key or number. Without it, one is taken only if it is clearly the best.
        phase: A phase's key, with or without its unit. It is needed if the series has several.

    Raises:
        InputError: The source cannot be read, or the choice is open. The message then lists the candidates.
    """
    if not isinstance(source, Volume):
        return only_phase(find_series(source, series=series, phase=phase)).read()
    if series is not None or phase is not None:
        raise InputError("a volume that has been read has no series or phases to choose from")
    check_scan(source.grid)
    return source


def _holds_dicom(source: ImageSource) -> bool:
    return isinstance(source, str | PathLike) and (Path(source).is_dir() or is_dicom(Path(source)))


def read_image(source: ScanSource) -> sitk.Image:
    return source if isinstance(source, sitk.Image) else read_file(Path(source))


def read_grid(path: Path) -> Grid:
    """From the header alone."""
    with opened(path) as header:
        return grid_of(header)


def grid_of(image: Header) -> Grid:
    if image.GetDimension() != 3 or min(image.GetSize()) < 2:
        raise InputError(f"one 3D volume is needed, but this image is {' x '.join(map(str, image.GetSize()))}")
    return spatial_grid(image)


def read_volume(source: ImageSource) -> Volume:
    """A single 3D volume of plain numbers, as it is stored, with array axes in the order slice, row, column."""
    if isinstance(source, Volume):
        return source
    if _holds_dicom(source):
        return read_ct(source)
    image = read_image(source)
    if image.GetDimension() == 4 and image.GetSize()[3] == 1:
        image = image[:, :, :, 0]
    if image.GetNumberOfComponentsPerPixel() != 1:
        raise InputError(f"one value a voxel is needed, but this image has {image.GetNumberOfComponentsPerPixel()}")
    grid = grid_of(image)
    return Volume(sitk.GetArrayFromImage(image), grid)


def write_volume(volume: Volume, path: Path, metadata: Mapping[str, str] | None = None) -> None:
    """The array may have a first axis of phases."""
    image = sitk.GetImageFromArray(volume.array, isVector=False)
    place(image, volume.grid)
    for key, value in (metadata or {}).items():
        image.SetMetaData(key, value)
    try:
        with quiet(), itk_name(path) as name:
            sitk.WriteImage(image, name, useCompression=True, compressionLevel=1)
    except RuntimeError as error:
        raise OSError(f"cannot write {path}") from error
    if path.name.endswith((".nii.gz", ".nrrd")):
        _require_whole(path, volume.array.nbytes + _NIFTI_HEADER_BYTES * (path.suffix == ".gz"))


def _require_whole(path: Path, unpacked_bytes: int) -> None:
    """On a full disk ITK cuts a file short and says nothing. A whole gzip stream ends in the length of its content."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - 4, 0))
        if file.read() != (unpacked_bytes % 2**32).to_bytes(4, "little"):
            raise OSError(f"cannot write {path}; is the disk full?")


def checksum(volume: Volume) -> str:
    """SHA-256 of the voxels, as whole numbers, and of where they lie. Pixel type and voxel order do not matter."""
    upright = volume.upright()
    digest = hashlib.sha256((np.append(upright.grid.steps, upright.grid.origin).round(2) + 0.0).tobytes())
    with np.errstate(invalid="ignore"):
        for axial in upright.array:
            digest.update(np.ascontiguousarray(axial, np.int16).data)
    return digest.hexdigest()
