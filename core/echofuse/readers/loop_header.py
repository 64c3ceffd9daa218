"""What a loop file says about itself, and the limits that are checked before any pixel is decoded."""

import io
import re
from dataclasses import dataclass, field
from datetime import date, time
from typing import Any, BinaryIO, Literal
from uuid import uuid4

from echofuse.base.errors import InputError
from echofuse.domain.loop import SMALLEST_SIDE, SPACING_RANGE_MM, Mode

MAX_BYTES = 1024**3
MAX_INFLATED_BYTES = 256 * 1024**2
"""For one file in a zip, or one deflated DICOM file, since either is unpacked in memory."""
MAX_FRAMES = 2000
MAX_SIDE = 5000
MAX_PIXELS = 800_000_000
"""Over all frames: 385 frames of 1920×1080, or 1,000 of 1024×768."""
NO_SUCH_SCALE = "no scanner has such a pixel size or depth"


@dataclass(frozen=True)
class Moment:
    """Where a single DICOM image stands in its series. What the header does not say is 0."""

    number: int = 0
    clock_ms: float = 0.0
    """From midnight."""
    trigger_ms: float = 0.0
    """From the R wave."""
    duration_ms: float = 0.0


@dataclass(frozen=True)
class Axes:
    """What turns the stored array into the picture: first the swap, then the flips."""

    swapped: bool = False
    flipped_across: bool = False
    flipped_down: bool = False


@dataclass(frozen=True)
class LoopHeader:
    """Fields that a format does not hold are None. Those that identify a patient stay out of the repr."""

    format: str
    frames: int | None = None
    width: int | None = None
    height: int | None = None
    spacing_mm: tuple[float, float] | None = None
    fps: float | None = None
    mode: Mode | None = None
    trim: tuple[int, int] | None = None
    """The first of the frames that are meant to play, from 0, and the one after the last."""
    panes: int = 1
    """How many B-mode pictures share the screen."""
    pane: int | None = None
    """The one of several that this copy of the file stands for, from 1."""
    axes: Axes = Axes()
    patient_id: str | None = field(default=None, repr=False)
    issuer_of_patient_id: str | None = field(default=None, repr=False)
    patient_name: str | None = field(default=None, repr=False)
    """For people to read: "Roe Jane"."""
    dicom_patient_name: str | None = field(default=None, repr=False)
    """As the file has it, to be written back: "Roe^Jane"."""
    birth_date: date | None = field(default=None, repr=False)
    sex: Literal["female", "male"] | None = None
    height_cm: float | None = field(default=None, repr=False)
    """The patient's; `height` is the frames'."""
    weight_kg: float | None = field(default=None, repr=False)
    study_date: date | None = field(default=None, repr=False)
    study_time: time | None = field(default=None, repr=False)
    study_id: str | None = field(default=None, repr=False)
    accession_number: str | None = field(default=None, repr=False)
    institution: str | None = field(default=None, repr=False)
    referring_physician: str | None = field(default=None, repr=False)
    """As the file has it: "Doe^John"."""
    study_uid: str | None = field(default=None, repr=False)
    series_uid: str | None = field(default=None, repr=False)
    sop_instance_uid: str | None = field(default=None, repr=False)
    sop_class_uid: str | None = field(default=None, repr=False)
    stage_name: str | None = field(default=None, repr=False)
    """Of a stress protocol, in the scanner's words: "Baseline", "Low Dose"."""
    stage_number: int | None = None
    heart_rate_bpm: float | None = None
    moment: Moment = field(default=Moment(), repr=False)
    simulated: bool = False
    notes: tuple[str, ...] = ()


def made_up_study_uid() -> str:
    """For a file that is written without being told its study. Filing knows it by its last part."""
    return f"2.25.{uuid4().int}.0"


def is_made_up(study_uid: str | None) -> bool:
    return bool(re.fullmatch(r"2\.25\.\d+\.0", study_uid or ""))


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"The loop is larger than the limit of {MAX_BYTES // 1024**2:,} MB.")


def check_inflated(size: int) -> None:
    if size > MAX_INFLATED_BYTES:
        raise InputError(
            f"A compressed file unpacks past the limit of {MAX_INFLATED_BYTES // 1024**2} MB. "
            "Upload it unzipped or, if it is deflated DICOM, in another encoding."
        )


def check_count(frames: int) -> None:
    if frames < 1:
        raise InputError("The file holds no frames.")
    if frames > MAX_FRAMES:
        raise InputError(f"The loop has more than the limit of {MAX_FRAMES:,} frames. Export a few beats.")


def check_shape(frames: int, height: int, width: int) -> None:
    """Refuse a loop whose decoded size would be absurd or past the limits."""
    check_count(frames)
    if not SMALLEST_SIDE <= min(height, width) <= max(height, width) <= MAX_SIDE:
        raise InputError(
            f"The frames are {width}×{height} pixels; the limits are {SMALLEST_SIDE} to {MAX_SIDE:,} a side."
        )
    if frames * height * width > MAX_PIXELS:
        raise InputError(
            f"The loop decodes to more than the limit of {MAX_PIXELS // 10**6} million pixels. "
            "Export fewer beats."
        )


def is_possible_spacing(x_mm: float, y_mm: float) -> bool:
    least, most = SPACING_RANGE_MM
    return all(least <= size <= most for size in (x_mm, y_mm)) and x_mm / 4 <= y_mm <= 4 * x_mm


def dropped_scale(cause: str) -> str:
    return f"The file's calibration was dropped: {cause}. Enter the pixel spacing to get millilitres."


def size_of(stream: BinaryIO) -> int:
    position = stream.tell()
    size = stream.seek(0, io.SEEK_END)
    stream.seek(position)
    return size


def truncated(format_name: str) -> InputError:
    return InputError(f"The {format_name} file is truncated: it ends before its last frame. Export it again.")


class MeteredStream(io.BufferedIOBase):
    """A stream that gives up on a header made of endless small parts, which would tie a parser up."""

    def __init__(self, stream: BinaryIO, *, reads: int = 200_000, size: int = MAX_BYTES) -> None:
        self.stream = stream
        self.reads_left = reads
        self.bytes_left = size
        self._end = size_of(stream)

    def read(self, size: int | None = -1) -> bytes:
        remaining = max(self._end - self.stream.tell(), 0)
        size = remaining if size is None or size < 0 else min(size, remaining)
        self.reads_left -= 1
        self.bytes_left -= size
        if self.reads_left < 0 or self.bytes_left < 0:
            raise InputError("The file's header is past the limit of size: no scanner writes one so large.")
        return self.stream.read(size)

    def seek(self, *position: Any) -> int:
        return self.stream.seek(*position)

    def seekable(self) -> bool:
        return True
