"""Writing a loop as a multi-frame ultrasound DICOM file that holds only what the caller passes."""

import io
from collections.abc import Mapping
from datetime import date

import imagecodecs
import numpy as np
from pydicom import Dataset, FileMetaDataset, uid
from pydicom.encaps import encapsulate
from pydicom.tag import Tag

from echofuse.domain.loop import Loop
from echofuse.readers.loop_header import made_up_study_uid
from echofuse.readers.loops.dicom.regions import CENTIMETRES, TISSUE, TWO_D
from echofuse.readers.loops.dicom.tags import SIMULATED_MARK

_REQUIRED_IF_EMPTY = (
    *("StudyTime", "StudyID", "AccessionNumber", "ReferringPhysicianName"),
    *("SeriesNumber", "InstanceNumber", "PatientOrientation"),
)


def write_dicom(
    loop: Loop,
    *,
    patient_name: str = "",
    patient_id: str = "",
    birth_date: date | None = None,
    sex: str | None = None,
    study_uid: str | None = None,
    study_date: date | None = None,
    deidentified: bool = False,
    attributes: Mapping[str, object] | None = None,
) -> bytes:
    """The loop's grey frames as lossless JPEG, with its scale, timing, R waves and simulated mark.

    Text burnt into the frames is written as it is: say `deidentified` only once it has been blacked out.
    `sex` is "female" or "male". `attributes` are any others, by their DICOM keywords.
    """
    tags = Dataset()
    tags.file_meta = FileMetaDataset()
    tags.file_meta.TransferSyntaxUID = uid.JPEGLosslessSV1
    tags.SpecificCharacterSet = "ISO_IR 192"
    for keyword in _REQUIRED_IF_EMPTY:
        setattr(tags, keyword, None)
    tags.SOPClassUID = _sop_class(loop)
    tags.BodyPartExamined = "HEART"
    tags.SOPInstanceUID, tags.SeriesInstanceUID = uid.generate_uid(None), uid.generate_uid(None)
    tags.StudyInstanceUID = study_uid or made_up_study_uid()
    tags.ImageType, tags.Modality, tags.Manufacturer = ["DERIVED", "SECONDARY"], "US", "Echofuse"
    tags.PatientName, tags.PatientID, tags.PatientSex = patient_name, patient_id, (sex or "")[:1].upper()
    tags.PatientBirthDate, tags.StudyDate = (
        f"{day:%Y%m%d}" if day else "" for day in (birth_date, study_date)
    )
    if loop.acquisition.simulated:
        tags.DerivationDescription = SIMULATED_MARK
    if deidentified:
        tags.PatientIdentityRemoved, tags.BurnedInAnnotation = "YES", "NO"
        tags.DeidentificationMethod = [
            "New file of pixels, scale and timing only",
            "Burnt-in text blacked out",
        ]
    for keyword, value in (attributes or {}).items():
        setattr(tags, keyword, value)

    tags.Rows, tags.Columns = loop.frames.shape[1:]
    tags.SamplesPerPixel, tags.PhotometricInterpretation, tags.PixelRepresentation = 1, "MONOCHROME2", 0
    tags.BitsAllocated, tags.BitsStored, tags.HighBit = 8, 8, 7
    _add_scale(tags, loop)
    _add_timing(tags, loop)
    frames = [bytes(imagecodecs.jpeg8_encode(frame, lossless=True, predictor=1)) for frame in loop.frames]
    tags.add_new("PixelData", "OB", encapsulate(frames))

    file = io.BytesIO()
    tags.save_as(file, enforce_file_format=True)
    return file.getvalue()


def _sop_class(loop: Loop) -> uid.UID:
    """A multi-frame ultrasound image must be timed, so a loop that is not becomes a secondary capture."""
    if len(loop) == 1:
        return uid.UltrasoundImageStorage
    if loop.frame_times_ms is None:
        return uid.MultiFrameGrayscaleByteSecondaryCaptureImageStorage
    return uid.UltrasoundMultiFrameImageStorage


def _add_scale(tags: Dataset, loop: Loop) -> None:
    is_capture = tags.SOPClassUID == uid.MultiFrameGrayscaleByteSecondaryCaptureImageStorage
    # A region would vouch for a scale that nothing has confirmed.
    if loop.spacing_mm and (is_capture or loop.acquisition.scale_source == "bare spacing"):
        tags.PixelSpacing = [f"{size:.8f}" for size in loop.spacing_mm[::-1]]
        return
    if round(loop.acquisition.pixel_aspect, 3) != 1:
        tags.PixelAspectRatio = [round(1000 * loop.acquisition.pixel_aspect), 1000]
    if loop.spacing_mm:
        region = Dataset()
        region.RegionSpatialFormat, region.RegionDataType, region.RegionFlags = TWO_D, TISSUE, 0
        left, top, right, bottom = loop.acquisition.region or (0, 0, tags.Columns, tags.Rows)
        region.RegionLocationMinX0, region.RegionLocationMaxX1 = left, right - 1
        region.RegionLocationMinY0, region.RegionLocationMaxY1 = top, bottom - 1
        region.PhysicalUnitsXDirection = region.PhysicalUnitsYDirection = CENTIMETRES
        region.PhysicalDeltaX, region.PhysicalDeltaY = (size / 10 for size in loop.spacing_mm)
        tags.SequenceOfUltrasoundRegions = [region]


def _add_timing(tags: Dataset, loop: Loop) -> None:
    if len(loop) == 1:
        return
    tags.NumberOfFrames = len(loop)
    if loop.frame_times_ms is None:
        tags.FrameIncrementPointer, tags.PageNumberVector = (
            Tag("PageNumberVector"),
            list(range(1, len(loop) + 1)),
        )
        tags.ConversionType, tags.PresentationLUTShape = "WSD", "IDENTITY"
        tags.RescaleIntercept, tags.RescaleSlope, tags.RescaleType = 0, 1, "US"
        tags.setdefault("BurnedInAnnotation", "YES")
    else:
        tags.FrameIncrementPointer = Tag("FrameTimeVector")
        tags.FrameTimeVector = [f"{step:.4f}" for step in np.diff(loop.frame_times_ms, prepend=0)]
        if loop.acquisition.r_waves_ms:
            tags.RWaveTimeVector = list(loop.acquisition.r_waves_ms)
    if loop.acquisition.heart_rate_bpm:
        tags.HeartRate = round(loop.acquisition.heart_rate_bpm)
