"""Loops and tracing versions as the API takes and gives them."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from echofuse.base.records import part_values
from echofuse.domain.findings import Verdict
from echofuse.domain.loop import FPS_RANGE, SPACING_RANGE_MM
from echofuse.domain.tracing import Tracing
from echofuse.domain.views import View
from echofuse_backend.data.loops.models import FrameIndex, Use
from echofuse_backend.data.loops.stored import SavedTracing
from echofuse_backend.platform.schemas import Schema

SpacingMm = Annotated[float, Field(ge=SPACING_RANGE_MM[0], le=SPACING_RANGE_MM[1])]
Fps = Annotated[float, Field(ge=FPS_RANGE[0], le=FPS_RANGE[1])]
VersionNumber = Annotated[int, Field(ge=0, le=1_000_000)]

LoopState = Literal["untraced", "tracing", "failed", "good", "review", "accepted", "rejected"]


class LoopView(Schema):
    id: str
    label: str
    study_id: str | None
    created_at: datetime
    format: str
    sha256: str
    simulated: bool
    deidentified: bool
    use: Use
    state: LoopState
    progress: float | None = Field(description="From 0 to 1, while a job is tracing this loop.")
    reasons: list[str] = Field(description="Why the state is failed, review or rejected.")
    version: int = Field(description="The number of the current tracing, or 0.")
    view: View | None
    gls: float | None
    ef: float | None
    outdated: bool = Field(description="Whether an earlier version of the method measured it.")
    has_frames: bool


class VersionView(Schema):
    number: int
    created_at: datetime
    author: str
    change: str
    method: int
    verdict: Verdict
    gls: float | None
    ef: float | None
    accepted_by: str | None


class LoopDetail(LoopView):
    frozen: bool = Field(description="Whether the loop's study is signed.")
    film: FrameIndex | None
    versions: list[VersionView] = Field(description="Newest first.")


class TracingView(Schema):
    version: VersionView
    saved: SavedTracing


class BasedOn(Schema):
    based_on: VersionNumber = Field(description="The version you saw. A newer one refuses the request.")


class Restore(BasedOn):
    restore: VersionNumber = Field(description="The version to make current again.")


class LoopChange(Schema):
    use: Use
    based_on: VersionNumber | None = Field(None, description="The version you saw. A newer one refuses.")


@dataclass(frozen=True)
class TraceResult(Tracing):
    """A tracing, and the version of the loop that it became."""

    loop_id: str = ""
    version: int = 0

    @classmethod
    def stored_as(cls, tracing: Tracing, loop_id: str, version: int) -> TraceResult:
        return cls(**part_values(without_outlines(tracing), Tracing), loop_id=loop_id, version=version)


def without_outlines(tracing: Tracing) -> Tracing:
    """Only a correction needs the automatic outlines."""
    return replace(tracing, outlines=None, wall_outlines=None, atrium_outlines=None)


class FiledFile(Schema):
    files: list[int] = Field(description="Positions in the upload, from 0. Several images make one loop.")
    outcome: Literal["added", "duplicate", "set_aside", "stopped"]
    reason: str | None = None
    loop_id: str | None = None
    study_id: str | None = None
    question_id: str | None = Field(None, description="What a stopped file waits on, in the inbox.")


class Intake(Schema):
    study_id: str | None = Field(description="The study given, or that took most files. None if none did.")
    study_ids: list[str] = Field([], description="Every study that took a file: one for each exam and stage.")
    results: list[FiledFile]
