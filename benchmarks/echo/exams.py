"""A whole exam from its drop to a measured study, and an archive into a table.

    python -m benchmarks.echo.exams exam
    python -m benchmarks.echo.exams archive --studies 20
    python -m benchmarks.echo.exams archive-memory

Apical loops are simulated, and the other views are the teaching clips. Wall times need a quiet machine.
"""

import io
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Event

import cv2
import imagecodecs
import numpy as np
import psutil
import typer
from pydicom import Dataset, uid

from benchmarks.harness import print_table, real_data
from echofuse.archive.clips import survey, trace_clip
from echofuse.archive.journal import open_journal
from echofuse.archive.run import Outputs, method
from echofuse.base.arrays import Pixels
from echofuse.domain.views import VIEWS, View
from echofuse.readers.loops import read_loop
from echofuse.simulate.phantom import simulate_phantom
from tests.readers.loops.files import FRAMES, dicom, region, zipped
from tests.service.live import LiveServer

WIDTH, HEIGHT = 800, 600
SCREEN = (0, 0, WIDTH - 1, HEIGHT - 1)
app = typer.Typer()


def jpegs(frames: Pixels, *, flow: bool = False) -> list[bytes]:
    """As scanners store them: in colour, and on a screen of one size."""
    scale = min(WIDTH / frames.shape[2], HEIGHT / frames.shape[1])
    encoded = []
    for frame in frames:
        picture = cv2.resize(frame, None, fx=scale, fy=scale)
        screen = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
        screen[: picture.shape[0], : picture.shape[1]] = picture[..., None]
        screen[10:30, 10:200] = (40, 60, 160)
        if flow:
            screen[250:380, 330:450, 1:] //= 4
            screen[250:380, 330:450, 0] |= 160
        encoded.append(bytes(imagecodecs.jpeg8_encode(screen, 90, subsampling="422")))
    return encoded


def clip(frames: list[bytes], patient: int = 0, *regions: Dataset) -> bytes:
    return dicom(
        np.broadcast_to(np.uint8(0), (len(frames), HEIGHT, WIDTH, 3)),
        uid.JPEGBaseline8Bit,
        frames,
        PhotometricInterpretation="YBR_FULL_422",
        SequenceOfUltrasoundRegions=[region(SCREEN, (0.0267, 0.0267)), *regions],
        FrameTime=20,
        **origin(patient),
    )


def origin(patient: int) -> dict[str, str]:
    return {
        "PatientID": f"SIM-{patient}",
        "StudyInstanceUID": f"1.2.{patient + 1}",
        "StudyDate": "20260302",
        "SOPInstanceUID": uid.generate_uid(),
    }


@cache
def apical(view: View, seed: int = 0) -> list[bytes]:
    """Two beats at 50 frames a second."""
    return jpegs(simulate_phantom(view, random_state=seed).loop.frames)


@cache
def other_views() -> tuple[list[list[bytes]], list[bytes]]:
    """Real clips in grey, and one under a patch of colour."""
    paths = sorted((real_data() / "video/teaching").glob("*.mp4"))
    videos = (read_loop(path).frames for path in paths if "a4c" not in path.name and "lung" not in path.name)
    others = [np.resize(frames, (60, *frames.shape[1:])) for frames in videos]
    return [jpegs(frames) for frames in others], jpegs(others[0], flow=True)


def sixty_clips(patient: int = 0) -> Iterator[bytes]:
    """9 apical, 17 other views, 16 in colour (half say so), 10 spectral Doppler or M-mode, and 8 stills."""
    grey, colour = other_views()
    flow = region((330, 250, 450, 380), data_type=2)
    yield from (clip(frames, patient) for frames in islice(cycle(grey), 17))
    yield from (clip(apical(view, seed), patient) for view in VIEWS for seed in range(3))
    yield from (clip(colour, patient, *[flow] * (n % 2)) for n in range(16))
    yield from (clip(grey[0], patient, region(SCREEN, spatial_format=2 + n % 2)) for n in range(10))
    yield from (clip(frames[:1], patient) for frames in grey[:8])


@dataclass
class Cost:
    wall_s: float = 0.0
    cpu_s: float = 0.0
    peak_mb: float = 0.0


@contextmanager
def cost_of(parent: psutil.Process, every_s: float = 0.5) -> Iterator[Cost]:
    """Of a process and all below it. Memory that they share counts once."""
    cost, over = Cost(), Event()
    spent: dict[int, float] = {}

    def look() -> None:
        held = 0
        with suppress(psutil.Error):
            for process in (parent, *parent.children(recursive=True)):
                spent[process.pid] = sum(process.cpu_times()[:2])
                held += process.memory_full_info().pss
        cost.peak_mb = max(cost.peak_mb, held / 1e6)

    def watch() -> None:
        while not over.wait(every_s):
            look()

    look()
    before, start = sum(spent.values()), time.perf_counter()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(watch)
        try:
            yield cost
        finally:
            over.set()
    look()
    cost.wall_s, cost.cpu_s = time.perf_counter() - start, sum(spent.values()) - before


@app.command()
def exam() -> None:
    """Through REST, on a warm `echofuse serve`."""
    upload = zipped({f"DICOM/IM{number}": data for number, data in enumerate(sixty_clips())})
    with TemporaryDirectory() as folder, LiveServer(folder, warm_start=True) as server:
        server.process.wait_for("(?s)(process warm.*){3}")
        client = server.client("clinician")
        with cost_of(psutil.Process(server.process.popen.pid)) as cost:
            study = client.post("/api/v1/studies/files", files={"file": io.BytesIO(upload)}).json()[
                "study_id"
            ]
            while client.get(f"/api/v1/studies/{study}/progress").json()["tracing"]:
                time.sleep(0.25)
        found = client.get(f"/api/v1/studies/{study}").json()
    print_table(
        "An exam of 60 clips",
        ["Zip, MB", "Status", "Views", "Seconds", "CPU seconds", "Peak MB"],
        [[len(upload) / 1e6, found["status"], len(found["proposed"]), cost.wall_s, cost.cpu_s, cost.peak_mb]],
    )


def run_archive(root: Path, output: Path) -> Cost:
    process = psutil.Popen([sys.executable, "-m", "echofuse_cli", "archive", root, "--output", output])
    with cost_of(process) as cost:
        process.wait()
    return cost


@app.command()
def archive(studies: int = 20) -> None:
    """Studies of three views, start-up included."""
    with TemporaryDirectory() as folder:
        for patient in range(studies):
            (own := Path(folder, "archive", str(patient))).mkdir(parents=True)
            for view in VIEWS:
                (own / view).write_bytes(clip(apical(view), patient))
        cost = run_archive(Path(folder, "archive"), Path(folder, "studies.csv"))
    print_table(
        "An archive",
        ["Studies", "An hour", "An hour of two cores' CPU time", "Peak MB"],
        [[studies, 3600 * studies / cost.wall_s, 7200 * studies / cost.cpu_s, cost.peak_mb]],
    )


@app.command()
def archive_memory(largest: int = 10_000) -> None:
    """Walking, filing and writing, which are all that could grow. One tracing stands for all."""
    rows = []
    for studies in (100, largest):
        with TemporaryDirectory() as folder:
            root, outputs = Path(folder, "archive"), Outputs(Path(folder, "studies.csv"))
            Path(folder, "loop").write_bytes(clip(apical("a4c")))
            tracing = trace_clip(Path(folder), survey(Path(folder), ["loop"]).clips[0])
            assert not isinstance(tracing, str)
            with open_journal(outputs.journal, method()) as journal:
                for patient in range(studies):
                    (root / str(patient)).mkdir(parents=True)
                    (root / f"{patient}/IM").write_bytes(dicom(FRAMES[:2], **origin(patient)))
                    journal.add_tracing(survey(root, [f"{patient}/IM"]).clips[0], tracing)
            cost = run_archive(root, outputs.table)
        rows.append([studies, cost.cpu_s, cost.peak_mb])
    print_table("An archive that is traced already", ["Studies", "CPU seconds", "Peak MB"], rows)


if __name__ == "__main__":
    app()
