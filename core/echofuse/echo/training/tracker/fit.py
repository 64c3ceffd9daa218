"""Fitting the tracker within a budget of time."""

import random
import time
from collections import defaultdict, deque
from collections.abc import Callable, Mapping, Sequence

import torch
from torch import Tensor

from echofuse.echo.training.tracker import lines as geometry
from echofuse.echo.training.tracker.clips import Clips, mirrored
from echofuse.echo.training.tracker.motion import random_outlines
from echofuse.echo.training.tracker.network import PASSES, Tracker

_FRAMES_PER_STEP, _USES = 48, 5
_COVERAGE = 0.9
_SHORTFALL = 0.25
"""How much more it costs to stop short of a segment's departure from the rest, and less to overshoot it.

The least error is had by pulling every segment toward the others, which is how a weak one is missed."""


def strains(lines: Tensor, stretches: Tensor) -> Tensor:
    lengths = geometry.piece_lengths(lines) @ stretches
    return 100 * (lengths / lengths[:, :1] - 1)


def loss(estimates: list[tuple[Tensor, Tensor]], clips: Clips) -> Tensor:
    """Errors of strain and of position, with each pass counting more than the one before."""
    stretches = geometry.stretches()
    halves = torch.eye(geometry.PIECES // 3).repeat_interleave(3, dim=0)
    truth, finer = strains(clips.lines, stretches), strains(clips.lines, halves)
    departure = torch.tanh((truth - truth[..., -1:]) / 3)[:, 1:]
    total = torch.zeros(())
    for lines, doubts in estimates:
        signed = (strains(lines, stretches) - truth)[:, 1:]
        errors = signed.abs()
        gaps = lines - clips.lines
        # The quantile loss, whose minimum is the error that nine in ten stay under.
        surprise = (errors.detach() + 0.05).log() - doubts[:, 1:]
        total = 0.6 * total + (
            (errors - _SHORTFALL * departure * signed).mean()
            + 0.5 * errors[..., -1].mean()
            + 0.25 * (strains(lines, halves) - finer).abs().mean()
            + 0.6 * geometry.size(gaps).mean()
            + 1.0 * geometry.size(gaps.diff(dim=1)).mean()
            + torch.maximum(_COVERAGE * surprise, (_COVERAGE - 1) * surprise).mean()
        )
    return total


class Supply:
    """Batches of clips. Making one costs more than learning from it, so each serves several times."""

    def __init__(self, make: Callable[[int, int], Clips], lengths: Sequence[int]) -> None:
        self._make, self._lengths = make, lengths
        self._made: dict[int, deque[Clips]] = defaultdict(lambda: deque(maxlen=40))

    def draw(self) -> Clips:
        count = random.choice(self._lengths)
        made = self._made[count]
        if len(made) < 6 or random.random() < 1 / _USES:
            made.append(self._make(max(round(_FRAMES_PER_STEP / count), 2), count))
        return mirrored(random.choice(made), 0.5)


def fit(
    tracker: Tracker,
    supplies: Mapping[Supply, float],
    *,
    minutes: float,
    rate: float,
    progress: Callable[[float], None],
) -> int:
    """Train on the supplies in their given shares, and return the number of steps."""
    inner = [p for p in tracker.parameters() if p.ndim == 2 and min(p.shape) > 16]
    others = [p for p in tracker.parameters() if all(p is not matrix for matrix in inner)]
    optimisers = (
        torch.optim.Muon(inner, ns_steps=4, weight_decay=0.1, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0),
    )
    start, steps = time.monotonic(), 0
    while (done := (time.monotonic() - start) / (60 * minutes)) < 1:
        clips = random.choices(list(supplies), list(supplies.values()))[0].draw()
        outlines = random_outlines(clips.lines[:, :, 0], clips.phase)
        # The filters' gradient is a third of a step's work, and they start near where they should be.
        tracker.matcher.requires_grad_(steps % 3 == 0)
        passes = random.choice([2, PASSES, PASSES, PASSES])
        total = loss(tracker(clips.frames.float(), outlines, clips.thickness, passes, passes - 2), clips)
        tracker.zero_grad()
        total.backward()
        steps += 1
        if torch.nn.utils.clip_grad_norm_(tracker.parameters(), 5).isfinite():
            for optimiser in optimisers:
                optimiser.param_groups[0]["lr"] = rate * min(steps / 60, 1, (1.01 - done) / 0.7)
                optimiser.step()
        progress(done)
    return steps
