"""Reading an echo loop from any supported file. The content decides the format, never the name."""

import io
import math
import os
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path, PurePosixPath
from types import ModuleType

from echofuse.base.arrays import Pixels
from echofuse.base.errors import InputError
from echofuse.domain.loop import Loop, checked_fps, checked_spacing
from echofuse.readers.loop_header import MAX_FRAMES, Axes, LoopHeader, check_bytes
from echofuse.readers.loops import images, nifti, series, video
from echofuse.readers.loops.dicom import file as dicom
from echofuse.readers.loops.members import Member, Opener, as_bad_input, natural_order, unzipped
from echofuse.readers.loops.repeats import without_repeats

File = str | os.PathLike[str] | bytes | Member
Source = File | Sequence[str | os.PathLike[str] | Member]

_READERS = {dicom: "DICOM", nifti: "NIfTI", video: "video", images: "image"}
_ACCEPTED = "Use DICOM, AVI, MP4, GIF, NIfTI, or PNG, JPEG or TIFF frames, singly or zipped."
_FRAME_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp")


def read_loop(
    source: Source,
    spacing_mm: float | Sequence[float] | None = None,
    fps: float | None = None,
    *,
    as_stored: bool = False,
) -> Loop:
    """Read an echo loop: DICOM, video, NIfTI or images. The content decides the format, not the name.

    Args:
        source: a file's path or bytes, or one frame a file as a zip, a folder or a list of paths.
        spacing_mm: the size of a pixel, as one number or x and y, in place of the file's.
        fps: frames a second, in place of the file's timing.
        as_stored: keep every frame as it lies in the file. Otherwise the loop is trimmed and turned as its
            header asks, and loses the frames that only repeat the one before.

    Returns:
        Grey uint8 `frames` [t, y, x], with `spacing_mm` and `frame_times_ms` where they are known.

    Raises:
        InputError: the file is no loop, is damaged, or is past the limits in `readers.loop_header`.
    """
    spacing = None if spacing_mm is None else checked_spacing(spacing_mm)
    rate = None if fps is None else checked_fps(fps)
    with _parts(source) as (reader, parts):
        if len(parts) == 1:
            with parts[0]() as stream:
                header, loop = reader.read(stream)
        else:
            header, loop = series.read(reader, parts)
    # A rate is the scanner's, and so counts each picture once, unless it can only be the file's.
    if rate and (loop.fps is None or math.isclose(rate, loop.fps, rel_tol=0.02)):
        loop, rate = _at_rate(loop, rate), None
    if not as_stored:
        loop = _turned(loop.with_frames(slice(*header.trim)) if header.trim else loop, header.axes)
        loop = without_repeats(loop)
    loop = _at_rate(loop, rate) if rate else loop
    return _at_scale(loop, spacing) if spacing else loop


def probe(source: Source) -> LoopHeader:
    """Read what the header says, and refuse a file that is foreign, past the limits or visibly truncated."""
    with _parts(source) as (reader, parts):
        if len(parts) > 1:
            return series.header(reader, parts)
        with parts[0]() as stream:
            return reader.header(stream)


def glance(source: Source) -> Loop | None:
    """A few untimed frames from all over a loop. None for a format that would decode the others too."""
    with _parts(source) as (reader, parts):
        if reader is not dicom or len(parts) > 1:
            return None
        with parts[0]() as stream:
            return dicom.glance(stream)


def bundle_frames(files: Sequence[tuple[str, bytes]]) -> bytes:
    """Zip named frames in natural order. Their names, which may identify a patient, become numbers."""
    bundle = io.BytesIO()
    with zipfile.ZipFile(bundle, "w") as archive:
        for number, (_, data) in enumerate(sorted(files, key=lambda file: natural_order(file[0]))):
            archive.writestr(zipfile.ZipInfo(f"{number:04}"), data)
    return bundle.getvalue()


def _turned(loop: Loop, axes: Axes) -> Loop:
    if axes == Axes():
        return loop
    order, down, across = (
        -1 if holds else 1 for holds in (axes.swapped, axes.flipped_down, axes.flipped_across)
    )

    def turn(frames: Pixels) -> Pixels:
        return (frames.swapaxes(1, 2) if axes.swapped else frames)[:, ::down, ::across]

    colour = loop.acquisition.colour_samples
    return Loop(
        turn(loop.frames),
        loop.spacing_mm and loop.spacing_mm[::order],
        frame_times_ms=loop.frame_times_ms,
        acquisition=replace(loop.acquisition, colour_samples=None if colour is None else turn(colour)),
    )


def _at_rate(loop: Loop, fps: float) -> Loop:
    # The scanner's heart rate could reset the clock that the user has just set.
    acquisition = replace(loop.acquisition, r_waves_ms=(), ecg=None)
    if loop.fps:
        acquisition = loop.sped_up(fps / loop.fps).acquisition
    return Loop(
        loop.frames, loop.spacing_mm, fps, acquisition=replace(acquisition, clock="user", heart_rate_bpm=None)
    )


def _at_scale(loop: Loop, spacing_mm: tuple[float, float]) -> Loop:
    notes = tuple(note for note in loop.acquisition.notes if "calibration" not in note)
    acquisition = replace(loop.acquisition, scale_source="user", notes=notes)
    return Loop(loop.frames, spacing_mm, frame_times_ms=loop.frame_times_ms, acquisition=acquisition)


@contextmanager
def _parts(source: Source) -> Iterator[tuple[ModuleType, list[Opener]]]:
    """The files that make up one loop, and their reader. Any failure while they are open is bad input."""
    with as_bad_input("zip"), _files(source) as files:
        check_bytes(sum(file.size() for file in files))
        reader, parts = _select(files)
        with as_bad_input(_READERS[reader]):
            yield reader, parts


@contextmanager
def _files(source: Source) -> Iterator[list[Member]]:
    if isinstance(source, str | os.PathLike) and Path(source).is_dir():
        source = [path for path in Path(source).iterdir() if path.is_file()]
    if not isinstance(source, str | os.PathLike | bytes | Member):
        yield [file if isinstance(file, Member) else Member.of(file) for file in source]
        return
    file = replace(source if isinstance(source, Member) else Member.of(source), name="")
    check_bytes(file.size())
    if file.is_zip:
        with unzipped(file) as members:
            yield members
    else:
        yield [file]


def _select(files: list[Member]) -> tuple[ModuleType, list[Opener]]:
    """Keep the files that hold pictures. Folders also hold notes, indexes and resource forks."""
    visible = [file for file in files if not (file.is_hidden or file.is_index)]
    if len(visible) > 2 * MAX_FRAMES:
        raise InputError(f"There are more files than the limit of {MAX_FRAMES:,} frames.")
    found, start = [], b"?"
    for file in sorted(visible, key=lambda file: natural_order(file.name)):
        start = file.start()
        if reader := next((reader for reader in _READERS if reader.recognises(start)), None):
            found.append((reader, file))
        elif len(visible) > 1 and file.name.lower().endswith(_FRAME_SUFFIXES):
            raise InputError("One of the frames is empty or damaged. Export the frames again.")
    if not found:
        alone = len(files) == 1 and not files[0].name
        raise InputError(f"{_foreign(start) if alone else 'There is no loop or frame inside.'} {_ACCEPTED}")
    if len(found) > 1 and {reader for reader, _ in found} not in ({images}, {dicom}):
        raise InputError(series.SEVERAL_LOOPS)
    if len({PurePosixPath(file.name).parent for _, file in found}) > 1:
        raise InputError(
            f"The frames lie in several folders, which may be several loops. {series.AS_AN_EXAM}"
        )
    return found[0][0], [file.open for _, file in found]


def _foreign(start: bytes) -> str:
    if not start:
        return "The file is empty."
    return (
        "The file is a PDF, not an echo loop."
        if start.startswith(b"%PDF")
        else "The file is not an echo loop."
    )
