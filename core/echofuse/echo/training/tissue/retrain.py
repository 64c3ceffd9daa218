"""From a folder of labelled frames to a model folder: the networks, and a reference for each view."""

import shutil
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from echofuse.base.errors import InputError
from echofuse.base.records import to_json
from echofuse.domain.loop import Loop
from echofuse.domain.networks import COMPARISON_FILE, Comparison
from echofuse.echo.label_once import ReferenceFrame, fuse
from echofuse.echo.network.labels import LabelledFrame, label_outline, labelled_frames
from echofuse.echo.network.reference import Mass
from echofuse.echo.network.tissue import (
    OUTLINER_FILE,
    SCOUT_FILE,
    SHIPPED,
    TissueModel,
    load_model,
    reference_file,
)
from echofuse.echo.outline.carry import Cloud
from echofuse.echo.recognise.recognition import recognise
from echofuse.echo.recognise.sector import spread_frames
from echofuse.echo.training.extra import require_torch
from echofuse.echo.training.tissue.augment import long_axis_close_up, sighting
from echofuse.echo.training.tissue.clips import sorted_clips
from echofuse.echo.training.tissue.comparison import compare_models, split
from echofuse.echo.training.tissue.example import Example

REFERENCE_FRAMES = 150
FINE_TUNING_RATE = 0.25
SIGHTINGS, LONG_AXIS_VIEWS = 14_400, 3_200


@dataclass(frozen=True)
class Retraining:
    frames: int
    steps: int
    comparison: Comparison


def retrain(
    labels: Path,
    output: Path,
    *,
    minutes: float = 20,
    present: Path | None = None,
    encoder: Path | None = None,
    clips: Path | None = None,
    random_state: int = 0,
    progress: Callable[[float], None] | None = None,
) -> Retraining:
    """Fine-tune the outliner of the `present` model, by default the one in use, and compare the two.

    Given ResNet-18 weights as `encoder`, train it afresh instead. Given `clips`, a folder of loops sorted by
    view, go on to make a new scout from it.
    """
    if output.exists() and (output.is_file() or any(output.iterdir())):
        raise InputError("The output folder must be new or empty, so that no model is overwritten.")
    training, held_out = split(labelled_frames(labels))
    require_torch()
    for frame in held_out:  # a faulty label is named now, and not once the training is over
        frame.read()
    base, loops, other_views = load_model(present), _loops(training), sorted_clips(clips) if clips else None

    import torch

    from echofuse.echo.training.tissue.batches import long_axis_examples, outliner_batches, scout_examples
    from echofuse.echo.training.tissue.export import load_outliner, save_network
    from echofuse.echo.training.tissue.fit import fit
    from echofuse.echo.training.tissue.network import Outliner
    from echofuse.echo.training.tissue.scout import scout_from, teach_aorta, teach_views

    torch.manual_seed(random_state)
    rng = np.random.default_rng(random_state)
    outliner = Outliner.from_resnet(encoder) if encoder else load_outliner(base.folder / OUTLINER_FILE)
    rate = 1.0 if encoder else FINE_TUNING_RATE
    batches = outliner_batches(loops, rng)
    steps = fit(outliner, batches, minutes=minutes, rate=rate, progress=progress)
    output.mkdir(parents=True, exist_ok=True)
    save_network(
        outliner, np.concatenate([batch.pixels for batch in islice(batches, 4)]), output / OUTLINER_FILE
    )
    if other_views:
        scout = scout_from(outliner)
        any_view = islice(scout_examples(loops, other_views, rng), SIGHTINGS)
        sightings = [sighting(example, rng) for example in any_view]
        teach_views(scout, sightings)
        long_axes = islice(long_axis_examples(loops, other_views, rng), LONG_AXIS_VIEWS)
        teach_aorta(scout, [long_axis_close_up(example, rng) for example in long_axes])
        save_network(scout, np.stack([one.pixels for one in sightings[:192]]), output / SCOUT_FILE)
    elif base.folder != SHIPPED and (base.folder / SCOUT_FILE).is_file():
        shutil.copy(base.folder / SCOUT_FILE, output)
    write_references(training, output)
    comparison = compare_models(held_out, TissueModel(output), base)
    (output / COMPARISON_FILE).write_bytes(to_json(comparison))
    return Retraining(len(training), steps, comparison)


def _loops(frames: Sequence[LabelledFrame]) -> list[list[Example]]:
    """Frames of one patient, view and size are taken to come from one recording."""
    loops = defaultdict(list)
    for frame in frames:
        image, labels = frame.read()
        loops[frame.patient, frame.view, image.shape].append(Example.labelled(image, labels, frame.view))
    return [*loops.values()]


def write_references(frames: Sequence[LabelledFrame], folder: Path) -> None:
    """Build each view's references with the folder's network, labelled by the frames' mean outline."""
    model = TissueModel(folder)
    for view in {frame.view for frame in frames} - {"a3c"}:
        of_view = [frame for frame in frames if frame.view == view]
        members: dict[Mass, list[ReferenceFrame]] = {"tissue": [], "grey": []}
        for index in spread_frames(len(of_view), REFERENCE_FRAMES):
            image, labels = of_view[index].read()
            recognition = recognise(Loop(image), model, view)
            framing = recognition.framing
            if framing is None or framing.mirrored or framing.apex_down:
                continue
            whole, close = framing.whole, framing.close
            image, outline = recognition.sector.masked(image), label_outline(labels)
            if (tissue := model.outliner.read(image[None], close)[0]).found:
                members["tissue"].append(ReferenceFrame.of(image, close, Cloud.of_cavity(tissue), outline))
                members["grey"].append(
                    ReferenceFrame.of(image, whole, Cloud.of_grey(whole.view(image)), outline)
                )
        for mass, found in members.items():
            if found:
                (folder / reference_file(view, mass)).write_bytes(fuse(found, view, mass).to_bytes())
