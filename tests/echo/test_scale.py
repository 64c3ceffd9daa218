"""A file's calibration gives a good volume only where something speaks for it."""

import cv2
import numpy as np
import pytest

from echofuse.echo.corrections import NO_CORRECTIONS
from echofuse.echo.pipeline import correct, trace
from echofuse.readers.loops import read_loop
from echofuse.readers.loops.dicom.writer import write_dicom
from tests.readers.loops.files import dicom, item, nifti, region


def bare(frames, size_mm):
    return dicom(frames, PixelSpacing=[f"{size_mm:.6f}"] * 2, FrameTime=40)


def enhanced(frames, size_mm):
    measures = item(PixelMeasuresSequence=[item(PixelSpacing=[f"{size_mm:.6f}"] * 2)])
    return dicom(frames, SharedFunctionalGroupsSequence=[measures], FrameTime=40)


def with_region(frames, size_mm):
    box = (0, 0, frames.shape[2] - 1, frames.shape[1] - 1)
    return dicom(frames, SequenceOfUltrasoundRegions=[region(box, (size_mm / 10,) * 2)], FrameTime=40)


def exported(frames, size_mm):
    return write_dicom(read_loop(bare(frames, size_mm)))


def as_nifti(frames, size_mm):
    return nifti(frames.T, zooms=(size_mm, size_mm, 1))


def doubts(tracing):
    return [finding.code for finding in tracing.findings if finding.severity == "review"]


def test_frames_enlarged_under_a_bare_spacing_need_review_until_their_scale_is_entered(phantom, traced):
    size_mm = phantom.loop.spacing_mm[0]
    file = bare(np.stack([cv2.resize(frame, None, fx=1.2, fy=1.2) for frame in phantom.loop.frames]), size_mm)
    enlarged = trace(read_loop(file), "a4c")
    assert (enlarged.verdict, doubts(enlarged)) == ("review", ["unconfirmed_scale"])
    mended = correct(read_loop(file, spacing_mm=size_mm / 1.2), enlarged, NO_CORRECTIONS)
    assert (mended.verdict, mended.edv_ml) == ("good", pytest.approx(traced.edv_ml, rel=0.05))


@pytest.mark.parametrize(
    ("write", "long_axis_mm", "expected"),
    [
        (enhanced, 85, ["unconfirmed_scale"]),
        (exported, 85, ["unconfirmed_scale"]),
        (with_region, 40, []),
        (with_region, 135, ["unusual_size"]),
        (as_nifti, 85, []),
        (as_nifti, 40, ["unusual_size"]),
    ],
)
def test_a_scale_is_doubted_by_its_source_and_the_heart_it_gives(
    phantom, traced, write, long_axis_mm, expected
):
    size_mm = phantom.loop.spacing_mm[0] * long_axis_mm / traced.long_axis_mm
    assert doubts(correct(read_loop(write(phantom.loop.frames, size_mm)), traced, NO_CORRECTIONS)) == expected
