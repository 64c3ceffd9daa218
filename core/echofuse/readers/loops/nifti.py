"""NIfTI-1 and NIfTI-2 loops, plain or gzipped, stored as [x, y, t] or [x, y, 1, t]."""

import gzip
import io
from collections.abc import Iterator
from typing import Any, BinaryIO, cast

import numpy as np
from numpy.typing import NDArray

from echofuse.base.arrays import Floats
from echofuse.base.errors import InputError
from echofuse.domain.loop import Acquisition, Loop, possible_steps
from echofuse.readers.loop_header import (
    NO_SUCH_SCALE,
    Axes,
    LoopHeader,
    check_shape,
    dropped_scale,
    is_possible_spacing,
    size_of,
    truncated,
)
from echofuse.readers.loops.frames import collect

_GZIP = b"\x1f\x8b"
_MILLIMETRES = {1: 1000.0, 3: 0.001}  # by unit code: metres and microns
_SECONDS = {8: 1.0, 16: 0.001, 24: 1e-6}
_MAX_DATA_OFFSET = 2**24
_SIZE_ERROR = 0.02


def recognises(start: bytes) -> bool:
    return start.startswith(_GZIP) or _version(start) is not None


def _version(start: bytes) -> int | None:
    return 1 if start[344:348] == b"n+1\0" else 2 if start[4:8] == b"n+2\0" else None


def header(stream: BinaryIO) -> LoopHeader:
    return _open(stream)[2]


def read(stream: BinaryIO) -> tuple[LoopHeader, Loop]:
    data, fields, found = _open(stream)
    width, height = fields.get_data_shape()[:2]
    dtype = fields.get_data_dtype()
    slope, intercept = fields.get_slope_inter()

    def frames() -> Iterator[NDArray[Any]]:
        data.seek(fields.get_data_offset())
        while len(block := data.read(size := width * height * dtype.itemsize)) == size:
            if dtype.names:
                yield np.frombuffer(block, np.uint8).reshape(height, width, -1)[..., :3]
            else:
                frame = np.frombuffer(block, dtype).reshape(height, width)
                yield frame if slope is None or (slope, intercept) == (1, 0) else frame * slope + intercept
        raise truncated("NIfTI")

    try:
        grey, colour = collect(frames, found.frames or 1)
        data.read(1)  # reaching the end makes gzip verify its checksum
    except EOFError:
        raise truncated("NIfTI") from None
    return found, Loop(
        grey,
        found.spacing_mm,
        found.fps,
        acquisition=Acquisition("NIfTI", scale_source="NIfTI", colour_samples=colour, notes=found.notes),
    )


def _open(stream: BinaryIO) -> tuple[BinaryIO, Any, LoopHeader]:
    from nibabel.nifti1 import Nifti1Header
    from nibabel.nifti2 import Nifti2Header

    zipped = stream.read(2) == _GZIP
    stream.seek(0)
    data = cast(BinaryIO, io.BufferedReader(gzip.GzipFile(fileobj=stream))) if zipped else stream
    start = data.read(540)
    if (version := _version(start)) is None:
        raise InputError("The file is gzipped, but holds no NIfTI image. Unpack it first.")
    fields = Nifti1Header(start[:348], check=False) if version == 1 else Nifti2Header(start, check=False)

    width, height, *rest = (int(size) for size in fields.get_data_shape())
    axes = [axis for axis, size in enumerate(rest, 3) if size != 1]
    if len(axes) > 1:
        raise InputError("The NIfTI file holds 3D volumes over time. Export one 2D plane.")
    count = rest[axes[0] - 3] if axes else 1
    check_shape(count, height, width)
    dtype, offset = fields.get_data_dtype(), fields.get_data_offset()
    if dtype.kind not in "uif" and not dtype.names:
        raise InputError("The NIfTI file holds neither grey levels nor colours.")
    if not 348 <= offset <= _MAX_DATA_OFFSET:
        raise InputError("The NIfTI file is damaged: its header does not say where the pixels are.")
    if not zipped and size_of(stream) < offset + count * height * width * dtype.itemsize:
        raise truncated("NIfTI")

    units, plane = int(fields["xyzt_units"]), _plane(fields)
    spacing, notes = _spacing(fields, plane, _MILLIMETRES.get(units & 7, 1.0))
    # Only the fourth axis is time. The third is a slice's thickness, even where the frames lie along it.
    step = round(float(fields["pixdim"][4]), 7)
    seconds = step * _SECONDS.get(units & 56, 0.0) if step != 1 else 0.0
    fps = 1 / seconds if count > 1 and possible_steps(1000 * seconds) else None
    return (
        data,
        fields,
        LoopHeader("NIfTI", count, width, height, spacing, fps, axes=_axes(plane), notes=notes),
    )


def _spacing(
    fields: Any, plane: Floats, unit_mm: float
) -> tuple[tuple[float, float] | None, tuple[str, ...]]:
    """With any note. The affine and `pixdim` each state it, and a script that resizes may mend only one."""
    steps = np.round([np.linalg.norm(plane, axis=0), np.abs(fields["pixdim"][1:3].astype(float))], 7)
    # Writers that know no scale leave a step of 1, or of 0.
    stated = [unit_mm * pair for pair in steps if pair.tolist() not in ([1, 1], [0, 0])]
    if not stated:
        return None, ()
    x, y = stated[0].tolist()
    if not np.allclose(stated[0], stated[-1], rtol=_SIZE_ERROR):
        return None, (dropped_scale("its affine and its pixdim disagree, as they may after resizing"),)
    return ((x, y), ()) if is_possible_spacing(x, y) else (None, (dropped_scale(NO_SUCH_SCALE),))


def _plane(fields: Any) -> Floats:
    """[3, 2]: one step along each of the array's first two axes, in the world, by the file's affine."""
    if fields["sform_code"] > 0 or fields["qform_code"] > 0:
        plane = np.asarray(fields.get_best_affine()[:3, :2], float)
        if np.isfinite(plane).all() and np.linalg.matrix_rank(plane) == 2:
            return plane
    return np.eye(3, 2)


def _axes(plane: Floats) -> Axes:
    """Pictures run toward the patient's left and back, as in DICOM and ITK: the reverse of NIfTI's axes.

    An affine that reverses neither axis is what writers leave when they know no orientation.
    """
    world = np.abs(plane).argmax(0)
    swapped = bool(world[0] > world[1])
    across, down = (plane[world, [0, 1]] > 0)[:: -1 if swapped else 1].tolist()
    return Axes(swapped) if across and down else Axes(swapped, across, down)
