"""NIfTI, NRRD and MetaImage files, read with their true geometry."""

import functools
import math
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TypeAlias

import numpy as np
import SimpleITK as sitk

from cardioseg.errors import InputError
from cardioseg.geometry.frame import FLIP
from cardioseg.geometry.volume import Grid
from cardioseg.io.itk import any_sform, itk_name, quiet, without_stderr
from cardioseg.io.limits import check_voxels

Header: TypeAlias = sitk.Image | sitk.ImageFileReader

_GZIP, _PIECE_BYTES = 16 + zlib.MAX_WBITS, 1 << 19


@contextmanager
def opened(path: Path) -> Iterator[sitk.ImageFileReader]:
    """A reader that has read the header. Whatever goes wrong in reading on becomes an `InputError`."""
    if not path.exists():
        raise InputError(f"{path} does not exist")
    reader, silence = sitk.ImageFileReader(), without_stderr if path.suffix in (".mha", ".mhd") else nullcontext
    try:
        with quiet(), silence(), any_sform(), itk_name(path) as name:
            reader.SetFileName(name)
            reader.ReadImageInformation()
            yield reader
    except (RuntimeError, EOFError, zlib.error) as error:
        if "allocate memory" in str(error) or "bad_alloc" in str(error):
            raise InputError(f"{path} does not fit into this computer's memory") from error
        cause = (
            "an archive; unpack it first"
            if path.suffix.lower() == ".zip"
            else "damaged, or is not NIfTI, NRRD, MetaImage or DICOM"
        )
        raise InputError(f"{path} is {cause}") from None  # ITK's text may quote the header


def read_file(path: Path, phase: int | None = None) -> sitk.Image:
    """The whole image, or one volume of a 4D one."""
    with opened(path) as reader:
        size = reader.GetSize()
        if phase is None:
            components = reader.GetNumberOfComponents()
            check_voxels((components, *size[::-1]) if components > 1 else size[::-1])
        else:
            reader.SetExtractIndex([0, 0, 0, phase])
            reader.SetExtractSize([*size[:3], 0])
        if path.name.lower().endswith((".nii", ".nii.gz")):  # ITK would fill in a truncated one, and say nothing
            end = float(reader.GetMetaData("vox_offset")) + math.prod(size) * int(reader.GetMetaData("bitpix")) // 8
            if _unpacked_bytes(path.absolute(), path.stat().st_size, path.stat().st_mtime_ns) < end:
                raise EOFError
        image = reader.Execute()
        if image.GetDimension() == 3:
            place(image, spatial_grid(reader))
        return image


@functools.lru_cache(maxsize=1)
def _unpacked_bytes(path: Path, _size: int, _time: int) -> int:
    """This also tests gzip's checksum. It is remembered for the file's next phase."""
    if path.suffix.lower() != ".gz":
        return path.stat().st_size
    # The gzip module reads 8 kB at a time, and each time waits for a thread that is importing torch.
    count, stream = 0, zlib.decompressobj(_GZIP)
    with path.open("rb") as file:
        while packed := file.read(_PIECE_BYTES):
            while packed.strip(b"\0") if stream.eof else packed:
                stream = zlib.decompressobj(_GZIP) if stream.eof else stream
                count += len(stream.decompress(packed, 2 * _PIECE_BYTES))
                packed = stream.unused_data if stream.eof else stream.unconsumed_tail
    count += len(stream.flush())
    return count if stream.eof else 0


def metadata(header: Header, key: str) -> str:
    return header.GetMetaData(key).strip() if header.HasMetaDataKey(key) else ""


def spatial_grid(header: Header) -> Grid:
    """The grid of the first three axes."""
    sides = header.GetDimension()
    origin = np.array(header.GetOrigin()[:3])
    steps = (np.reshape(header.GetDirection(), (sides, sides)) * header.GetSpacing())[:3, :3]
    by_sform = metadata(header, "sform_code") == "1" or metadata(header, "qform_code") == "0"
    if isinstance(header, sitk.ImageFileReader) and by_sform and metadata(header, "ITK_sform_corrected") == "YES":
        # ITK has made a sheared NIfTI's axes perpendicular by turning them, which bends the anatomy.
        stated = np.array([metadata(header, f"srow_{axis}").split()[:3] for axis in "xyz"], float)
        steps = FLIP[:, None] * stated * {1: 1e3, 3: 1e-3}.get(int(metadata(header, "xyzt_units")) & 7, 1)
    return Grid(header.GetSize()[2::-1], origin, steps[:, ::-1].copy())


def place(image: sitk.Image, grid: Grid) -> None:
    """A fourth axis counts phases."""
    sides = image.GetDimension()
    direction = np.eye(sides)
    direction[:3, :3] = (grid.steps / grid.spacing)[:, ::-1]
    image.SetOrigin([*grid.origin.tolist(), 0][:sides])
    image.SetSpacing([*grid.spacing[::-1].tolist(), 1][:sides])
    image.SetDirection(direction.ravel().tolist())
