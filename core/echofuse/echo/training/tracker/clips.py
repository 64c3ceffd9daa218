"""Batches of simulated clips with their true motion, made from labelled stills."""

from dataclasses import dataclass

import torch
from torch import Tensor

from echofuse.echo.track.crop import THICKEST, THINNEST, WIDTH
from echofuse.echo.training.tracker import echoes, motion
from echofuse.echo.training.tracker import lines as geometry
from echofuse.echo.training.tracker.chance import along_wall, log_uniform, sometimes, uniform


@dataclass(frozen=True)
class Stills:
    """Labelled frames, each cropped as its patient's end-diastole would be."""

    pictures: Tensor
    outlines: Tensor
    thickness: Tensor
    change: Tensor
    """How the patient's outline moves from end-diastole to end-systole."""
    phase: Tensor
    """0 at end-diastole, 1 at end-systole."""


@dataclass(frozen=True)
class Clips:
    frames: Tensor
    thickness: Tensor
    lines: Tensor
    """The truth, as the tracker gives it."""
    phase: Tensor


def simulate(stills: Stills, clips: int, count: int) -> Clips:
    """Draw `clips` clips of `count` frames."""
    chosen = torch.randint(len(stills.pictures), (clips,))
    slopes = geometry.slope_matrix(1.3)
    # No outline lies exactly on the wall, and no wall is as thick as it was drawn.
    outline = stills.outlines[chosen]
    misplaced = log_uniform(1, 4, clips, 1) * along_wall(4, clips)
    outline = outline + misplaced[..., None] * geometry.directions(outline, slopes)[1]
    at = stills.phase[chosen]
    thickness = stills.thickness[chosen] * (uniform(0.55, 0.9, clips, 1) + 0.08 * along_wall(5, clips))
    thickness = thickness.clamp(THINNEST * (1 + 0.2 * at[:, None]), THICKEST * (1 + 0.2 * at[:, None]))

    rhythm = motion.random_rhythm(clips, count)
    walls = motion.random_walls(outline, stills.change[chosen], thickness, at, rhythm)
    rest, moved = walls[:, :1], walls[:, 1:]
    shifts = motion.backward_map(rest, moved)
    where = echoes.origins(shifts, rhythm.phase)
    frames = echoes.beating(stills.pictures[chosen, None].float(), at, where, rhythm)

    inner, wall = moved[:, :, 0], moved[:, :, 1] - moved[:, :, 0]
    thickness = geometry.size(wall[:, 0])
    wall = wall + (geometry.directions(inner[:, 0], slopes)[1] * thickness[..., None] - wall[:, 0])[:, None]
    guess = torch.stack([inner, inner + wall / 2, inner + wall], dim=2)
    lines = motion.followed(shifts, motion.at_rest(shifts, guess)[:, :1], guess)
    return Clips(frames.to(torch.uint8), thickness, lines, rhythm.phase)


def mirrored(clips: Clips, chance: float) -> Clips:
    chosen = sometimes(chance, len(clips.frames)) > 0

    def either(values: Tensor, mirrored: Tensor) -> Tensor:
        return torch.where(chosen.view(-1, *[1] * (values.ndim - 1)), mirrored, values)

    def across(lines: Tensor) -> Tensor:
        return either(lines, torch.stack([WIDTH - 1 - lines[..., 0], lines[..., 1]], dim=-1).flip(-2))

    frames, thickness = (either(values, values.flip(-1)) for values in (clips.frames, clips.thickness))
    return Clips(frames, thickness, across(clips.lines), clips.phase)
