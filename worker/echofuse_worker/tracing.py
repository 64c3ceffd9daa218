"""What the kinds that handle loops share: decoding one, tracing it, and making its frames for the viewer."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import accumulate

import cv2

from echofuse.base.arrays import Pixels
from echofuse.base.threads import thread_map
from echofuse.domain.findings import refusal
from echofuse.domain.loop import Loop
from echofuse.domain.tracing import METHOD, Tracing
from echofuse.domain.views import View
from echofuse.echo.pipeline import correct, trace
from echofuse.echo.triage import other_mode_at_a_glance, refused_at_a_glance
from echofuse.readers.loops import read_loop
from echofuse_backend.clinic.studies.state import study_of
from echofuse_backend.clinic.tracings.service import add_version
from echofuse_backend.data.loops.models import FrameIndex, StoredLoop, TracingVersion
from echofuse_backend.data.loops.stored import SavedTracing, load_tracing
from echofuse_backend.data.loops.versions import TRACED, TRACED_WITH_REFERENCE, has_own_reference
from echofuse_backend.data.networks.service import model_folder
from echofuse_backend.data.references.models import ReferenceVersion
from echofuse_backend.data.references.service import load_barycenter
from echofuse_backend.identity.models import User
from echofuse_backend.platform.database import Db

FILM_SIDE = 1024
FILM_QUALITY = 85
HAND_PICKED_LOOPS = 6
"""A study with more is taken to hold a whole exam."""


@dataclass(frozen=True)
class Traced:
    """A tracing that is ready to store. Making it writes nothing to the database."""

    loop: StoredLoop
    saved: SavedTracing
    change: str
    film: tuple[str, FrameIndex] | None

    def store(self, db: Db, user: User, *, based_on: int | None = None) -> TracingVersion:
        version = add_version(db, user, self.loop, self.saved, self.change, based_on=based_on)
        if self.film and self.loop.film_key:  # another job got there first
            db.files.delete(self.film[0])
        elif self.film:
            self.loop.film_key, self.loop.film = self.film
        return version


def decode(db: Db, loop: StoredLoop, spacing_mm: float | None = None, fps: float | None = None) -> Loop:
    as_stored = loop.film is not None and loop.film.as_stored
    return _read(db.files.path(loop.file_key), spacing_mm, fps, as_stored=as_stored)


# Corrections come in runs on one loop. Stored files never change, so a path stands for its content.
_read = lru_cache(maxsize=1)(read_loop)


def trace_loop(
    db: Db,
    loop: StoredLoop,
    view: View | None,
    reference: ReferenceVersion | None,
    *,
    spacing_mm: float | None = None,
    fps: float | None = None,
    progress: Callable[[float], None] | None = None,
) -> Traced:
    """A scale or frame rate that a person entered earlier stays in force."""
    if loop.current:
        earlier = load_tracing(db, loop.current)
        spacing_mm, fps = spacing_mm or earlier.entered_spacing_mm, fps or earlier.entered_fps
    if not loop.film_key:
        if refused := _refused_early(db, loop, is_asked_for=bool(loop.current or view or reference)):
            return Traced(loop, SavedTracing(refused), change=TRACED, film=None)
        _read.cache_clear()  # or the last loop would stay in memory while this one is decoded
    frames = decode(db, loop, spacing_mm, fps)
    barycenter = load_barycenter(db, reference) if reference else None
    tracing = trace(frames, view, reference=barycenter, model=model_folder(db), progress=progress)
    return Traced(
        loop,
        SavedTracing(tracing, entered_spacing_mm=spacing_mm, entered_fps=fps),
        change=TRACED_WITH_REFERENCE if reference else TRACED,
        film=None if loop.film_key or tracing.mode != "b-mode" else save_film(db, frames),
    )


def _refused_early(db: Db, loop: StoredLoop, *, is_asked_for: bool) -> Tracing | None:
    """Most clips of a whole exam are other views. One that a person picked is read whole, to be looked at."""
    path, study = db.files.path(loop.file_key), study_of(db, loop)
    if is_asked_for or study is None or study.loops_added <= HAND_PICKED_LOOPS:
        return other_mode_at_a_glance(path)
    refused = refused_at_a_glance(path, model_folder(db))
    if refused and refused.mode == "b-mode":
        how = refusal("few_frames_read", "Only a few frames were read. Trace it afresh to see them all.")
        return replace(refused, findings=(*refused.findings, how))
    return refused


def measured_again(db: Db, loop: StoredLoop, saved: SavedTracing, *, afresh: bool = False) -> SavedTracing:
    """`saved` by today's method, under its corrections, scale and frame rate. Nothing is stored.

    Outlines are drawn afresh on request or if an earlier method's, unless they follow a site's own reference,
    or today's network finds none. Contours that a person drew stay exactly where they are.
    """
    frames, tracing = decode(db, loop, saved.entered_spacing_mm, saved.entered_fps), saved.tracing
    if (afresh or tracing.method < METHOD) and not has_own_reference(db, loop):
        fresh = trace(frames, tracing.named_view, model=model_folder(db))
        if fresh.outlines is not None:
            # The segments must stay the ones that the person saw, even if today's network names another view.
            tracing = fresh if fresh.view == tracing.view else replace(fresh, named_view=tracing.view)
    return replace(saved, tracing=correct(frames, tracing, saved.corrections))


def save_film(db: Db, loop: Loop) -> tuple[str, FrameIndex]:
    height, width = loop.frames.shape[1:]
    scale = min(1.0, FILM_SIDE / max(height, width))
    size = max(round(width * scale), 1), max(round(height * scale), 1)

    def picture(frame: Pixels) -> bytes:
        shrunk = cv2.resize(frame, size, interpolation=cv2.INTER_AREA)
        return cv2.imencode(".jpg", shrunk, [cv2.IMWRITE_JPEG_QUALITY, FILM_QUALITY])[1].tobytes()

    pictures = thread_map(picture, list(loop.frames))
    across, down = loop.pixel_size
    film = FrameIndex(width, height, down / across, tuple(accumulate(map(len, pictures))), as_stored=False)
    return db.files.save(b"".join(pictures)).key, film
