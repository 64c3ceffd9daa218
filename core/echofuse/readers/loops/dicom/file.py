"""DICOM files: finding the header and the pixel data, and checking both before decoding."""

import io
import struct
import zlib
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any, BinaryIO, cast

import numpy as np
from numpy.typing import NDArray
from pydicom import Dataset, config, uid
from pydicom.encaps import generate_fragments, parse_basic_offsets
from pydicom.filereader import read_dataset, read_preamble

from echofuse.base.errors import InputError
from echofuse.domain.loop import Loop
from echofuse.readers.loop_header import (
    LoopHeader,
    MeteredStream,
    check_inflated,
    check_shape,
    size_of,
    truncated,
)
from echofuse.readers.loops import video
from echofuse.readers.loops.dicom import pixels as dicom_pixels
from echofuse.readers.loops.dicom import regions, waveform
from echofuse.readers.loops.dicom.tags import PANE_MARK, describe, shape
from echofuse.readers.loops.frames import collect, sampled

_MAX_HEADER_BYTES = 256 * 1024**2
_MAX_FRAGMENTS = 500_000
_PIXEL_DATA = 0x7FE00010
_ITEM = b"\xfe\xff\x00\xe0"


def recognises(start: bytes) -> bool:
    """Old archives write no preamble, and begin with a low element of group 2 or 8."""
    return start[128:132] == b"DICM" or (start[:2] in (b"\x02\0", b"\x08\0") and start[3:4] == b"\0")


def header(stream: BinaryIO) -> LoopHeader:
    # Validation would write malformed values, which may be names, to the log.
    with config.disable_value_validation():
        return describe(_open(stream)[1])[0]


def read(stream: BinaryIO) -> tuple[LoopHeader, Loop]:
    with config.disable_value_validation():
        pixels, tags, syntax = _open(stream)
        found, acquisition, times = describe(tags)
        count, height, width = shape(tags)
        if syntax in uid.MPEGTransferSyntaxes:
            clip = _embedded_video(pixels)
            grey, colour = clip.frames[:count], clip.acquisition.colour_samples
            if not found.spacing_mm and acquisition.pixel_aspect == 1:
                acquisition = replace(acquisition, pixel_aspect=clip.acquisition.pixel_aspect)
            if times is None and clip.frame_times_ms is not None:
                times, acquisition = clip.frame_times_ms[:count], replace(acquisition, clock="playback")
        else:
            grey, colour = dicom_pixels.read(pixels, tags, syntax)
        if len(grey) < count:
            raise truncated("DICOM")
        acquisition = replace(acquisition, colour_samples=colour, ecg=waveform.ecg(tags))
        if times is not None and (np.diff(times) < 0).any():
            grey, times = grey[times.argsort()], np.sort(times)
        loop = Loop(grey, found.spacing_mm, frame_times_ms=times, acquisition=acquisition)
        if grey.shape[1:] != (height, width):
            return found, regions.without_scale(loop, clip.acquisition.pixel_aspect)
        return found, regions.with_checked_scale(loop, tags)


def with_checked_scale(loop: Loop, stream: BinaryIO) -> Loop:
    """A loop of single-frame files, held against the regions of one of them."""
    with config.disable_value_validation():
        return regions.with_checked_scale(loop, _open(stream)[1])


def glance(stream: BinaryIO) -> Loop | None:
    """A few frames spread over the loop, untimed. None where they cannot be had without the others."""
    with config.disable_value_validation():
        pixels, tags, syntax = _open(stream)
        if syntax in uid.MPEGTransferSyntaxes:
            return None
        found, acquisition, _ = describe(tags)
        first, end = found.trim or (0, shape(tags)[0])
        start, wanted = pixels.tell(), [first + index for index in sampled(end - first)]

        def frames() -> Iterator[NDArray[Any]]:
            pixels.seek(start)
            return dicom_pixels.decode(pixels, tags, syntax, wanted)

        grey, colour = collect(frames, len(wanted))
        return regions.with_checked_scale(
            Loop(grey, acquisition=replace(acquisition, colour_samples=colour)), tags
        )


def with_pane(data: bytes, number: int) -> bytes:
    """A copy of a split screen's file that stands for one of its panes."""
    rest = data[128:] if data[128:132] == b"DICM" else b"DICM" + data
    return (b"%b%d" % (PANE_MARK, number)).ljust(128, b"\0") + rest


def decode(stream: BinaryIO) -> list[NDArray[Any]]:
    """A single-frame file's grey or RGB frame, at its own depth."""
    with config.disable_value_validation():
        return list(islice(dicom_pixels.decode(*_open(stream)), 1))


def _embedded_video(pixels: BinaryIO) -> Loop:
    parse_basic_offsets(pixels)
    data = b"".join(generate_fragments(pixels))
    if not (
        video.recognises(data)
        or data.startswith((b"\0\0\1", b"\0\0\0\1", b"\x47\x40"))
        or data[4:5] == b"\x47"
    ):
        raise InputError("The DICOM file is damaged: its pixel data is no MPEG stream.")
    return video.decode(io.BytesIO(data), "DICOM")


def _open(stream: BinaryIO) -> tuple[BinaryIO, Dataset, uid.UID]:
    """Return a stream that stands at the pixel data's value, the tags before it, and their encoding."""
    preamble = read_preamble(stream, force=True)
    meta = _read_tags(stream, uid.ExplicitVRLittleEndian, before=0x00030000)
    syntax = uid.UID(str(meta.get("TransferSyntaxUID") or uid.ImplicitVRLittleEndian))
    known = (uid.UncompressedTransferSyntaxes, dicom_pixels.COMPRESSED, uid.MPEGTransferSyntaxes)
    if not any(syntax in group for group in known):
        name = syntax.name if syntax.name != syntax else "a private or unknown encoding"
        raise InputError(
            f"The DICOM file uses {name}, which cannot be read. Export it as JPEG or uncompressed."
        )
    if syntax == uid.DeflatedExplicitVRLittleEndian:
        stream, syntax = _inflate(stream), uid.ExplicitVRLittleEndian

    tags = _read_tags(stream, syntax, before=_PIXEL_DATA)
    tags.preamble = preamble
    element = stream.read(8)
    if len(element) < 8:
        raise InputError(
            "The DICOM file holds no image: it is truncated, or it is a report or a directory (DICOMDIR)."
        )
    explicit = element[4:6] in (b"OB", b"OW", b"UN")
    stream.seek(4 * explicit, io.SEEK_CUR)
    tags.add_new(_PIXEL_DATA, "OB" if element[4:6] == b"OB" else "OW", b"")

    count, height, width = shape(tags)
    check_shape(count, height, width)
    if tags.get("SamplesPerPixel") not in (1, 3) or tags.get("BitsAllocated") not in (8, 16):
        raise InputError("The DICOM file's pixels are not grey, palette or colour values of 8 or 16 bits.")
    if syntax in uid.UncompressedTransferSyntaxes:
        samples = 2 if tags.PhotometricInterpretation == "YBR_FULL_422" else tags.SamplesPerPixel
        whole = size_of(stream) - stream.tell() >= count * height * width * samples * tags.BitsAllocated // 8
    else:
        whole = _count_fragments(stream) >= (1 if syntax in uid.MPEGTransferSyntaxes else count)
    if not whole:
        raise truncated("DICOM")
    return stream, tags, syntax


def _read_tags(stream: BinaryIO, syntax: uid.UID, *, before: int) -> Dataset:
    return read_dataset(
        cast(BinaryIO, MeteredStream(stream, size=_MAX_HEADER_BYTES)),
        is_implicit_VR=syntax == uid.ImplicitVRLittleEndian,
        is_little_endian=syntax != uid.ExplicitVRBigEndian,
        stop_when=lambda tag, vr, length: tag >= before,
    )


def _inflate(stream: BinaryIO) -> BinaryIO:
    inflater, data = zlib.decompressobj(-zlib.MAX_WBITS), io.BytesIO()
    while not inflater.eof and (block := stream.read(2**14)):
        data.write(inflater.decompress(block))
        check_inflated(data.tell())
    data.seek(0)
    return data


def _count_fragments(stream: BinaryIO) -> int:
    """Step over the items of compressed pixel data. 0 if one runs past the end of the file."""
    start, size = stream.tell(), size_of(stream)
    items = 0
    while len(item := stream.read(8)) == 8 and item[:4] == _ITEM:
        if stream.seek(struct.unpack("<I", item[4:])[0], io.SEEK_CUR) > size:
            return 0
        if (items := items + 1) > _MAX_FRAGMENTS:
            raise InputError(f"The DICOM file's pixels are cut into more than {_MAX_FRAGMENTS:,} fragments.")
    stream.seek(start)
    return items - 1  # the first item is the table of offsets
