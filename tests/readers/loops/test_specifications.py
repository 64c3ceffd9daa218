"""Each format read as its own specification says."""

import io
import shutil
import subprocess
from dataclasses import replace
from fractions import Fraction

import av
import cv2
import nibabel
import numpy as np
import pydicom
import pytest
from pydicom import Dataset, uid

import echofuse as ef
from echofuse.domain.loop import Acquisition
from echofuse.readers.loops import probe
from echofuse.readers.loops.dicom.writer import write_dicom
from tests.readers.loops import files
from tests.readers.loops.files import FRAMES, dicom, item, region

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:pydicom")
SPECKLE = np.random.default_rng(0).integers(256, size=(40, 48, 64), dtype=np.uint8)


def copied_into_avi(mp4, fps):
    """As `ffmpeg -c copy` does it: at twice the rate, with an empty frame after each real one."""
    copy = io.BytesIO()
    with av.open(io.BytesIO(mp4)) as source, av.open(copy, "w", format="avi") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        stream.time_base = Fraction(1, 2 * fps)
        for packet in source.demux():
            if packet.size:
                packet.stream = stream
                target.mux(packet)
    return copy.getvalue()


def test_a_video_copied_into_avi_keeps_its_rate():
    mp4 = files.encoded(FRAMES, codec="mpeg4", fps=30)
    avi = copied_into_avi(mp4, 30)
    with av.open(io.BytesIO(avi)) as container:
        assert container.streams.video[0].average_rate == 60
    assert ef.read_loop(avi).fps == 30
    np.testing.assert_array_equal(ef.read_loop(avi).frames, ef.read_loop(mp4).frames)


@pytest.mark.parametrize(
    ("container", "codec"),
    [("mp4", "libx264"), ("h264", "libx264"), ("mpegts", "mpeg2video"), ("mpeg2video", "mpeg2video")],
)
def test_mpeg_inside_dicom_gives_the_streams_rate_and_shape(container, codec):
    stream = files.encoded(FRAMES, container, codec, fps=30, wide_over_tall=Fraction(4, 3))
    loop = ef.read_loop(dicom(syntax=uid.MPEG4HP41, fragments=[stream]))
    assert (loop.fps, loop.acquisition.clock) == (30, "playback")
    assert loop.pixel_size == pytest.approx((1, 3 / 4))
    assert ef.read_loop(dicom(syntax=uid.MPEG4HP41, fragments=[stream], FrameTime=20)).fps == 50


def test_a_stream_smaller_than_the_header_says_loses_the_calibration():
    stream, regions = files.encoded(FRAMES), [region((0, 0, 127, 95))]
    data = dicom(FRAMES, uid.MPEG4HP41, [stream], Rows=96, Columns=128, SequenceOfUltrasoundRegions=regions)
    loop = ef.read_loop(data)
    assert (loop.spacing_mm, loop.acquisition.region) == (None, None)
    assert "resized" in loop.acquisition.notes[0]


@pytest.mark.parametrize("factor", [0.9, 0.96, 1, 1.04, 1.1, 2])
def test_frames_resized_under_an_unchanged_header_lose_the_calibration(real_data, factor):
    path = real_data / "dicom/DIRW0007"
    frames = np.stack([cv2.resize(f, None, fx=factor, fy=factor) for f in ef.read_loop(path).frames[::4]])
    regions = pydicom.dcmread(path, stop_before_pixels=True).SequenceOfUltrasoundRegions
    whole = dicom(frames, SequenceOfUltrasoundRegions=regions)
    singly = {
        f"{number}": dicom(frame[None], SequenceOfUltrasoundRegions=regions, InstanceNumber=number)
        for number, frame in enumerate(frames[::2], start=1)
    }
    for content in (whole, files.zipped(singly)):
        assert (ef.read_loop(content).spacing_mm is None) == (factor != 1)


def test_padding_is_no_enlargement():
    padded = np.pad(SPECKLE, [(0, 0), (0, 48), (0, 64)])
    enlarged = SPECKLE.repeat(2, 1).repeat(2, 2)
    kept, dropped = (
        ef.read_loop(dicom(f, SequenceOfUltrasoundRegions=[region()])) for f in (padded, enlarged)
    )
    assert (kept.spacing_mm, dropped.spacing_mm) == ((0.5, 0.5), None)


def test_real_files_keep_their_calibration_and_all_their_frames(real_data):
    for path in [*(real_data / "dicom").iterdir(), *(real_data / "video/teaching").glob("t*.mp4")]:
        header, loop = probe(path), ef.read_loop(path)
        assert loop.spacing_mm == header.spacing_mm, path.name
        assert not any("repeats" in note for note in loop.acquisition.notes), path.name


def enhanced(per_frame, frames=FRAMES):
    shared = item(PixelMeasuresSequence=[item(PixelSpacing=[0.4, 0.3])])
    return dicom(
        frames,
        SOPClassUID=uid.EnhancedUSVolumeStorage,
        SharedFunctionalGroupsSequence=[shared],
        PerFrameFunctionalGroupsSequence=[item(**per_frame(index)) for index in range(len(frames))],
    )


@pytest.mark.parametrize(
    ("macro", "keyword", "value"),
    [
        ("TemporalPositionSequence", "TemporalPositionTimeOffset", lambda t: 0.02 * t),
        ("FrameContentSequence", "FrameReferenceDateTime", lambda t: f"20260101120000.{20 * t:03}"),
        ("FrameContentSequence", "FrameAcquisitionDateTime", lambda t: f"20260101120000.{20 * t:03}"),
        ("FrameContentSequence", "FrameAcquisitionDuration", lambda t: 20.0),
        ("CardiacSynchronizationSequence", "NominalCardiacTriggerDelayTime", lambda t: 20.0 * t),
    ],
)
def test_enhanced_ultrasound_has_its_scale_and_timing_in_functional_groups(macro, keyword, value):
    loop = ef.read_loop(enhanced(lambda t: {macro: [item(**{keyword: value(t)})]}))
    assert (loop.spacing_mm, loop.fps) == ((0.3, 0.4), pytest.approx(50, abs=1e-3))


def test_enhanced_frames_may_be_stored_in_any_order_but_not_be_a_volume():
    def backward(t):
        return {"TemporalPositionSequence": [item(TemporalPositionTimeOffset=1 - 0.02 * t)]}

    np.testing.assert_array_equal(ef.read_loop(enhanced(backward, FRAMES[::-1])).frames, FRAMES)
    with pytest.raises(ef.InputError, match="3D volume"):
        probe(
            enhanced(lambda t: {"PlanePositionVolumeSequence": [item(ImagePositionVolume=[0.0, 0.0, t / 2])]})
        )
    flow = enhanced(lambda t: {"ImageDataTypeSequence": [item(DataType="FLOW_VELOCITY")]})
    assert probe(flow).mode == "colour Doppler"


@pytest.mark.parametrize(
    ("start", "stop", "kept"),
    [
        (3, 9, slice(2, 9)),
        (0, 9, slice(9)),
        (3, 99, slice(2, None)),
        (9, 3, slice(None)),
        (1, 1, slice(None)),
    ],
)
def test_trims_count_from_one_and_include_both_ends(start, stop, kept):
    data = dicom(StartTrim=start, StopTrim=stop, FrameTime=20, RWaveTimeVector=[100.0])
    loop = ef.read_loop(data)
    np.testing.assert_array_equal(loop.frames, FRAMES[kept])
    assert loop.acquisition.r_waves_ms == (100 - 20 * (kept.start or 0),)
    assert len(ef.read_loop(data, as_stored=True)) == len(FRAMES)


@pytest.mark.parametrize(("scanner", "recorder"), [(25, 30), (26.3, 60), (30, 60), (12, 60), (50, 60)])
def test_a_screen_recording_loses_its_repeats_and_gets_the_scanners_rate(scanner, recorder):
    shown = (np.arange(int(len(SPECKLE) * recorder / scanner)) * scanner / recorder).astype(int)
    video = files.encoded(SPECKLE[shown], fps=recorder)
    loop = ef.read_loop(video)
    assert (len(loop), loop.fps) == (shown[-1] + 1, pytest.approx(scanner, rel=0.01))
    assert np.ptp(np.diff(loop.frame_times_ms)) < 1e-6
    assert ef.read_loop(video, fps=recorder).fps == pytest.approx(loop.fps)
    assert ef.read_loop(video, fps=40).fps == 40


def test_a_heart_at_rest_is_no_repeat():
    resting = np.repeat(np.arange(40), np.where(np.arange(40) % 12 == 11, 6, 1))
    assert len(ef.read_loop(dicom(SPECKLE[resting]))) == len(resting)


def test_only_niftis_fourth_step_is_time():
    assert ef.read_loop(files.nifti(zooms=(0.3, 0.3, 0.02))).fps is None


@pytest.mark.parametrize(
    ("stored", "columns"),
    [
        (FRAMES.T, [[-0.3, 0], [0, -0.4]]),
        (FRAMES.T, [[0.3, 0], [0, 0.4]]),
        (FRAMES.T[::-1], [[0.3, 0], [0, -0.4]]),
        (FRAMES.T[:, ::-1], [[-0.3, 0], [0, 0.4]]),
        (FRAMES.T.swapaxes(0, 1), [[0, -0.3], [-0.4, 0]]),
        (FRAMES.T[::-1].swapaxes(0, 1), [[0, 0.3], [-0.4, 0]]),
    ],
)
def test_niftis_affine_gives_scale_and_orientation(stored, columns):
    affine = np.eye(4)
    affine[:2, :2] = columns
    picture = nibabel.Nifti1Image(stored, affine)
    picture.header.set_zooms((1, 1, 1))
    loop = ef.read_loop(picture.to_bytes())
    np.testing.assert_array_equal(loop.frames, FRAMES)
    assert loop.spacing_mm == pytest.approx((0.3, 0.4))


@pytest.mark.parametrize(("pixdim", "spacing_mm"), [(0.3, (0.3, 0.3)), (0.301, (0.3, 0.3)), (0.25, None)])
def test_a_nifti_whose_two_scales_disagree_has_none(pixdim, spacing_mm):
    picture = nibabel.Nifti1Image(FRAMES.T, np.diag([0.3, 0.3, 1, 1]))
    picture.header.set_zooms((pixdim, pixdim, 1))
    loop = ef.read_loop(picture.to_bytes())
    assert loop.spacing_mm == spacing_mm
    assert any("disagree" in note for note in loop.acquisition.notes) == (spacing_mm is None)


def test_the_waveform_module_gives_lead_two_on_the_loops_clock():
    lead = np.arange(100)
    waveform = files.waveform({"Respiration": lead * 0, "Lead I": -lead, "Lead II": lead}, 250, offset_ms=-40)
    ecg = ef.read_loop(dicom(FrameTime=20, StartTrim=2, WaveformSequence=[waveform])).acquisition.ecg
    np.testing.assert_array_equal(ecg.levels, lead)
    np.testing.assert_allclose(ecg.times_ms, 4 * lead - 60)
    assert ef.read_loop(dicom(WaveformSequence=[Dataset()])).acquisition.ecg is None


@pytest.mark.skipif(not shutil.which("dciodvfy"), reason="needs dicom3tools")
@pytest.mark.parametrize("frames", [FRAMES, FRAMES[:1]], ids=["loop", "still"])
@pytest.mark.parametrize("spacing_mm", [None, (0.3, 0.4)])
@pytest.mark.parametrize("fps", [None, 50])
def test_exported_dicom_passes_an_independent_validator(frames, spacing_mm, fps, tmp_path):
    acquisition = Acquisition(pixel_aspect=4 / 3, heart_rate_bpm=60)
    acquisition = replace(acquisition, r_waves_ms=(10.0,)) if fps else acquisition
    path = tmp_path / "loop.dcm"
    path.write_bytes(
        write_dicom(ef.Loop(frames, spacing_mm, fps, acquisition=acquisition), deidentified=True)
    )
    report = subprocess.run(["dciodvfy", path], capture_output=True, text=True, check=False).stderr
    assert [line for line in report.splitlines() if line.startswith("Error")] == []
    assert pydicom.dcmread(path).PatientIdentityRemoved == "YES"
    back = ef.read_loop(path)
    assert back.pixel_size == pytest.approx(spacing_mm or (1, 4 / 3), abs=1e-3)
    assert back.fps == (fps if len(frames) > 1 else None)
