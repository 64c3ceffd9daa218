import json
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

from echofuse.base.errors import InputError
from echofuse.base.records import from_record
from echofuse.domain.loop import Loop
from echofuse.domain.networks import Comparison
from echofuse.echo.network.labels import LabelledFrame, labelled_frames
from echofuse.echo.network.tissue import SHIPPED, load_model
from echofuse.echo.network.window import Window, equalise_contrast
from echofuse.echo.pipeline import trace
from echofuse.echo.recognise.recognition import recognise
from echofuse.echo.training.tissue import retrain
from echofuse.echo.training.tissue.comparison import least_gain, split
from echofuse_cli.main import app


def run(*arguments):
    return CliRunner().invoke(app, [str(argument) for argument in arguments])


@pytest.fixture
def site_labels(tmp_path, phantom, labels_of):
    """Of two patients, of whom p0 is held out."""
    folder = tmp_path / "labels"
    folder.mkdir()
    for index in (0, 3, 6, 9):
        frame = phantom.loop.frames[index]
        name = f"p{index // 6}_A4C_{index}"
        cv2.imwrite(folder / f"{name}.png", frame)
        cv2.imwrite(folder / f"{name}_labels.png", labels_of(phantom.contours[index], frame.shape))
    return folder


def patients_split(count):
    frames = [LabelledFrame(f"p{n}", view, Path(), Path()) for n in range(count) for view in ("a4c", "a2c")]
    return [{frame.patient for frame in part} for part in split(frames)]


def test_nobody_once_trained_on_is_later_held_out():
    trained = set()
    for count in (10, 21, 60, 200, 900):
        training, held_out = patients_split(count)
        trained |= training
        assert not held_out & trained
        expected = min(count / 3, 30)
        assert len(held_out) == pytest.approx(expected, abs=3 * expected**0.5)


def test_a_lone_patient_is_trained_on():
    assert patients_split(1) == [{"p0"}, set()]


def test_a_patients_code_may_hold_the_letters_of_a_view(tmp_path):
    for name in ("9fa2c1_a3c_1_12.png", "9fa2c1_a3c_1_12_labels.png"):
        (tmp_path / name).touch()
    assert [(frame.patient, frame.view) for frame in labelled_frames(tmp_path)] == [("9fa2c1", "a3c")]


@pytest.mark.parametrize(
    ("gains", "better"),
    [
        ([0.02, 0.01, 0.03, 0.02, 0.01], True),
        ([0.06, -0.03, 0.03, -0.02, 0.01], False),
        ([0, 0, 0, 0, 0], False),
        ([0.05, 0.06], False),
    ],
)
def test_a_model_is_better_only_if_enough_patients_agree(gains, better):
    assert Comparison("new", "present", least_gain=least_gain(np.array(gains))).better == better


def test_retrain_refuses_to_overwrite_or_to_train_on_nothing(site_labels, tmp_path):
    assert "new or empty" in run("retrain", site_labels, site_labels).stderr
    assert "no labelled frames" in run("retrain", tmp_path, tmp_path / "model").stderr
    (site_labels / "p0_A4C_0.png").unlink()
    assert "needs an image" in run("retrain", site_labels, tmp_path / "model").stderr


def test_faulty_labels_and_models_are_named(site_labels, tmp_path):
    cv2.imwrite(site_labels / "p1_A4C_6_labels.png", cv2.imread(site_labels / "p1_A4C_6_labels.png") * 80)
    with pytest.raises(InputError, match=r"p1_A4C_6\.png: .* values 0 to 3"):
        labelled_frames(site_labels)[2].read()
    (tmp_path / "tissue.onnx").write_bytes(b"not a network")
    assert "damaged" in run("trace", site_labels / "p0_A4C_0.png", "--model", tmp_path).stderr


def test_a_folder_without_a_scout_takes_the_shipped_one(tmp_path, sonosite):
    shutil.copy(SHIPPED / "tissue.onnx", tmp_path)
    own, shipped = (trace(Loop(sonosite.frames[0]), model=model) for model in (tmp_path, None))
    np.testing.assert_array_equal(own.contours, shipped.contours)


def test_retrain_writes_a_model_that_traces_and_its_comparison(site_labels, tmp_path):
    pytest.importorskip("torch", reason="needs the train extra")
    model = tmp_path / "model"
    result = run("retrain", site_labels, model, "--minutes", "0.01")
    assert "Dice on 2 held-out frames" in result.stdout
    assert "Too few patients" in result.stdout
    assert {path.name for path in model.iterdir()} == {
        *("a4c-grey.npz", "a4c-tissue.npz", "comparison.json", "tissue.onnx")
    }
    frame = site_labels / "p0_A4C_0.png"
    own, shipped = (
        json.loads(run("trace", frame, "--json", *more).stdout) for more in (["--model", model], [])
    )
    assert own["contours"] != shipped["contours"]
    found = from_record(Comparison, json.loads((model / "comparison.json").read_bytes()))
    assert (found.network, found.present) == (own["network"], shipped["network"])
    assert found.dice == pytest.approx(found.present_dice, abs=0.05)


def test_clips_teach_a_new_scout(site_labels, tmp_path, sonosite_path, monkeypatch):
    pytest.importorskip("torch", reason="needs the train extra")
    monkeypatch.setattr(retrain, "SIGHTINGS", 24)
    monkeypatch.setattr(retrain, "LONG_AXIS_VIEWS", 8)
    clips, model = tmp_path / "clips", tmp_path / "model"
    clips.mkdir()
    assert "named after their view" in run("retrain", site_labels, model, "--clips", clips).stderr
    (clips / "a4c").mkdir()
    shutil.copy(sonosite_path, clips / "a4c")
    assert run("retrain", site_labels, model, "--minutes", "0", "--clips", clips).exit_code == 0
    frames, window = np.ones((1, 128, 112), np.uint8), Window(np.eye(2, 3))
    own, shipped = (load_model(folder).scout.read(frames, window)[0] for folder in (model, None))
    assert own.scene.sum() == pytest.approx(1)
    assert not np.allclose(own.scene, shipped.scene)


def test_the_weights_kept_for_training_are_those_that_trace(sonosite):
    torch = pytest.importorskip("torch", reason="needs the train extra")
    from echofuse.echo.training.tissue.export import load_outliner

    model, frame = load_model(), sonosite.frames[:1]
    window = recognise(sonosite, model).framing.close
    [traced] = model.outliner.read(frame, window)
    view = torch.from_numpy(equalise_contrast(window.view(frame[0])))
    with torch.no_grad():
        maps = load_outliner(SHIPPED / "tissue.onnx")(view[None, None], torch.zeros(1, 1))
    np.testing.assert_allclose(traced.hinges, maps.hinges[0], atol=0.5)
    assert np.abs(traced.shares - maps.tissue.softmax(1)[0].numpy()).mean() < 0.005


def test_training_goes_on_from_a_network_that_the_first_release_wrote(tmp_path):
    """Its kernels were half precision, and every weight bore the name of the module that wrapped it."""
    torch = pytest.importorskip("torch", reason="needs the train extra")
    import onnx

    from echofuse.echo.training.tissue.export import load_outliner

    weights = load_outliner(SHIPPED / "tissue.onnx").state_dict()
    stored = [
        onnx.numpy_helper.from_array(weight.half().numpy(), f"network.{name}.half")
        if weight.ndim == 4
        else onnx.numpy_helper.from_array(weight.numpy(), f"network.{name}")
        for name, weight in weights.items()
        if weight.ndim
    ]
    onnx.save(
        onnx.helper.make_model(onnx.helper.make_graph([], "", [], [], stored)), tmp_path / "tissue.onnx"
    )
    torch.testing.assert_close(
        load_outliner(tmp_path / "tissue.onnx").state_dict(), weights, rtol=0.001, atol=1e-6
    )
