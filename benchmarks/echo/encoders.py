"""Whether an encoder pretrained on photographs would tell apical views from others better than the scout's.

python -m benchmarks.echo.encoders    # needs the train extra, and `pip install transformers`

Each encoder is frozen under the same logistic probe. The scout's never saw the real clips.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch import Tensor
from torch.nn import functional
from transformers import AutoBackbone

from benchmarks.echo.views import SOURCES, clips
from benchmarks.harness import print_table, real_data, timed
from echofuse.base.arrays import Floats
from echofuse.echo.network.labels import labelled_frames
from echofuse.echo.network.scenes import NOT_APICAL, SCENES
from echofuse.echo.network.tissue import OUTLINER_FILE, SHIPPED
from echofuse.echo.network.window import Window, equalise_contrast
from echofuse.echo.recognise.sector import find_sector, spread_frames
from echofuse.echo.training.tissue.augment import sighting
from echofuse.echo.training.tissue.batches import scout_examples
from echofuse.echo.training.tissue.example import Example
from echofuse.echo.training.tissue.export import load_outliner
from echofuse.echo.training.tissue.scout import scout_from
from echofuse.readers.loops import read_loop

PICTURES, FRAMES_A_CLIP = 900, 4
PRETRAINED = "microsoft/resnet-18", "facebook/dinov2-small"

type Encoder = Callable[[Tensor], Tensor]


def pretrained(name: str) -> Encoder:
    backbone = AutoBackbone.from_pretrained(name).eval()
    return lambda views: backbone(((views - 0.45) / 0.225).expand(-1, 3, -1, -1)).feature_maps[-1]


@torch.no_grad()
def features(encoder: Encoder, views: Tensor) -> Floats:
    pooled = (functional.adaptive_avg_pool2d(encoder(some[:, None]), 2) for some in views.split(8))
    return torch.cat([*pooled]).flatten(1).numpy()


def training_pictures() -> tuple[Tensor, list[bool]]:
    """CAMUS frames and simulated scans, as the scout is shown them, and which are apical."""
    rng = np.random.default_rng(0)
    frames = labelled_frames(real_data() / "camus/train")[::7]
    loops = [[Example.labelled(*frame.read(), frame.view)] for frame in frames]
    seen = [sighting(example, rng) for example in islice(scout_examples(loops, [], rng), PICTURES)]
    pixels = torch.tensor(np.stack([one.pixels for one in seen]))
    return pixels.float(), [SCENES[one.scene] != NOT_APICAL for one in seen]


def real_pictures() -> Iterator[np.ndarray]:
    for clip in clips():
        loop = read_loop(clip.path)
        sector, (across, down) = find_sector(loop), loop.pixel_size
        window = Window.on_sector(sector.polygon, down / across)
        for frame in np.resize(spread_frames(len(loop), FRAMES_A_CLIP), FRAMES_A_CLIP):
            yield equalise_contrast(window.view(sector.masked(loop.frames[frame])))


def rows() -> Iterator[list[object]]:
    pictures, labels = training_pictures()
    real = torch.tensor(np.stack([*real_pictures()]))
    sources, apical = map(np.array, zip(*((c.source, c.view != "other") for c in clips()), strict=True))
    scout = scout_from(load_outliner(SHIPPED / OUTLINER_FILE))
    for name, encoder in {"The scout's": scout.summary, **{n: pretrained(n) for n in PRETRAINED}}.items():
        known, seconds = timed(partial(features, encoder, pictures))
        by_clip, odds = features(encoder, real).reshape(len(apical), FRAMES_A_CLIP, -1), np.zeros(len(apical))
        for source in SOURCES:
            out = sources == source
            probe = make_pipeline(StandardScaler(), LogisticRegression(alpha=100, max_iter=500)).fit(
                np.vstack([known, *by_clip[~out]]), [*labels, *apical[~out].repeat(FRAMES_A_CLIP)]
            )
            odds[out] = probe.decision_function(by_clip[out].mean(axis=1))
        passed = f"{(odds[apical] > odds[~apical].max()).sum()} of {apical.sum()}"
        yield [name, 1000 * seconds / PICTURES, roc_auc_score(apical, odds), passed]


if __name__ == "__main__":
    header = ["Encoder", "ms a picture", "AUC", "Apical clips above every other"]
    print_table("Real clips, each source left out whole", header, rows())
