"""The whole pipeline's time and memory, beside EchoNet-Dynamic's network alone.

python -m benchmarks.echo.tracing_speed [--peer-python PYTHON_WITH_TORCHVISION]
"""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator

import cv2
import numpy as np
from pydicom.data import get_testdata_file

from benchmarks.harness import in_fresh_process, print_table, real_data, timed
from echofuse.base.threads import thread_budget
from echofuse.domain.loop import Loop
from echofuse.echo.corrections import Corrections
from echofuse.echo.pipeline import correct, trace
from echofuse.readers.loops import read_loop
from echofuse_worker.kinds.data.trace import warm

REPEATS = 5
"""Ours and the peer each count their quickest of so many runs, which is also `timeit`'s number."""

PEER = """
import sys, timeit, torch, torchvision

torch.set_num_threads(int(sys.argv[1]))
network = torchvision.models.segmentation.deeplabv3_resnet50(weights_backbone=None, num_classes=1).eval()
with torch.inference_mode():
    times = {n: timeit.repeat(lambda: network(torch.rand(n, 3, 112, 112)), number=1) for n in (1, 8)}
    print(min(min(seconds) / n for n, seconds in times.items()))
"""


def large_loop() -> Loop:
    """A real loop enlarged to 1024×768, and repeated to 300 frames."""
    loop = read_loop(real_data() / "dicom/DIRW0007")
    frames = np.empty((300, 768, 1024), np.uint8)
    for index, frame in enumerate(frames):
        cv2.resize(loop.frames[index % len(loop)], (1024, 768), frame)
    return Loop(frames, fps=loop.fps)


def trace_large_loop() -> str:
    return trace(large_loop()).verdict


def rows(peer_seconds: float) -> Iterator[list[object]]:
    warm()
    sonosite = read_loop(str(get_testdata_file("examples_ybr_color.dcm")))
    loops = {
        "One still": Loop(sonosite.frames[0]),
        "SonoSite": sonosite,
        "CAMUS half beat": read_loop(real_data() / "camus/sequences/patient0001_a4c.nii.gz"),
        "Acuson": read_loop(real_data() / "dicom/DIRW0007"),
        "Acuson, enlarged and repeated": large_loop(),
    }
    for name, loop in loops.items():
        yield [name, *_measured(loop, peer_seconds)]


def _measured(loop: Loop, peer_seconds: float) -> list[object]:
    tracing, seconds = timed(lambda: trace(loop), repeats=REPEATS)
    assert tracing.contours is not None
    drawn = Corrections(contours={0: tracing.contours[0] + 2})
    _, correction = timed(lambda: correct(loop, tracing, drawn), repeats=REPEATS)
    count, height, width = loop.frames.shape
    return [
        f"{count} of {width}×{height}",
        1000 * seconds / count,
        peer_seconds * count / seconds,
        correction,
    ]


def command_seconds() -> list[float]:
    """The CPU time of `echofuse trace` in a fresh install, which compiles its kernels, and the next time."""
    command = [sys.executable, "-m", "echofuse_cli", "trace", str(real_data() / "dicom/DIRW0007")]
    seconds = []
    with tempfile.TemporaryDirectory() as cache:
        for _ in range(2):
            start = _children_seconds()
            subprocess.run(
                command, env=os.environ | {"NUMBA_CACHE_DIR": cache}, capture_output=True, check=True
            )
            seconds.append(_children_seconds() - start)
    return seconds


def _children_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer-python", default=sys.executable)
    peer = float(subprocess.check_output([parser.parse_args().peer_python, "-c", PEER, str(thread_budget())]))
    title = f"On {thread_budget()} thread(s); DeepLabV3-ResNet50 takes {1000 * peer:.0f} ms a frame"
    print_table(title, ["Loop", "Frames", "ms a frame", "Times faster", "Correction, s"], rows(peer))
    _, peak_mb = in_fresh_process(trace_large_loop)
    print(f"\nPeak memory for 300 frames of 1024×768, the frames included: {peak_mb:.0f} MB")
    print("`echofuse trace` takes {:.1f} CPU-seconds the first time, then {:.1f}".format(*command_seconds()))


if __name__ == "__main__":
    main()
