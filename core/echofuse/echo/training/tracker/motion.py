"""Random heartbeats: how the wall moves, the warp that takes a picture along, and faulty outlines."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from echofuse.echo.track.crop import HEIGHT, NODES, WIDTH
from echofuse.echo.training.tracker import lines as geometry
from echofuse.echo.training.tracker.chance import along_wall, log_uniform, sometimes, uniform
from echofuse.echo.training.tracker.lines import MIDDLE, PIECES, directions, interpolation, sample, smoother

_GRID = 43, 38


@dataclass(frozen=True)
class Rhythm:
    """Each is [clips, t]. The first frame is an end-diastole."""

    times: Tensor
    """In systoles."""
    phase: Tensor
    """From 0 at end-diastole to 1 at end-systole."""
    late_phase: Tensor
    """The same, for tissue that contracts late."""


def random_rhythm(clips: int, count: int) -> Rhythm:
    """A systole, a whole beat or a part between, at times uneven, and now and then played backward."""
    beat, early_filling = uniform(2.0, 3.3, clips, 1), uniform(0.5, 0.95, clips, 1)
    whole = sometimes(min(max((count - 8) / 24, 0), 0.9), clips, 1)
    span = torch.lerp(uniform(0.9, 1.3, clips, 1), beat * uniform(0.6, 1.6, clips, 1).clamp(max=1), whole)
    steps = (0.1 * torch.randn(clips, count)).exp() + sometimes(0.3, clips, 1) * sometimes(0.35, clips, count)
    times = steps.cumsum(dim=1) - steps[:, :1]
    times = times * span / times[:, -1:]
    clock = torch.lerp(times, beat - times, sometimes(0.12, clips, 1))
    skew = uniform(0.65, 1.2, clips, 1)

    def contraction(at: Tensor) -> Tensor:
        def rise(share: Tensor) -> Tensor:
            return (1 - torch.cos(math.pi * share.clamp(0, 1) ** skew)) / 2

        filling = early_filling * rise((at - 1.05) / 0.55) + (1 - early_filling) * rise((at - beat) / 0.4 + 1)
        return rise(at) - filling

    late = contraction(clock - uniform(0.1, 0.45, clips, 1))
    return Rhythm(times, contraction(clock), late - late[:, :1])


def random_sliding(clips: int) -> Tensor:
    """How far each node slides along the wall, in pieces, as the segments share their shortening unevenly.

    It averages zero at every node, so that the tracker learns no normal profile.
    """
    by_segment = torch.randn(clips, 6) * 0.6 + sometimes(0.25, clips, 6) * torch.randn(clips, 6).sign() * 1.7
    gradual = 0.35 * along_wall(2, clips) + 0.5 * along_wall(6, clips)
    pieces = by_segment.repeat_interleave(PIECES // 6, dim=1) + (gradual[:, 1:] + gradual[:, :-1]) / 2
    pieces = pieces * uniform(0.04, 0.13, clips, 1)
    return functional.pad((pieces - pieces.mean(dim=1, keepdim=True)).clamp(-0.4, 0.4).cumsum(dim=1), (1, 0))


def random_walls(outline: Tensor, change: Tensor, thickness: Tensor, at: Tensor, rhythm: Rhythm) -> Tensor:
    """The inner and outer faces of the wall, [clips, 1 + t, 2, nodes, 2]: in a labelled frame, then beating.

    That frame has `outline` and `thickness`, and lies `at` phase 0 or 1. `change` is how its patient's
    outline moves from end-diastole to end-systole.
    """
    clips = len(outline)
    phase = torch.cat([at[:, None], rhythm.phase], dim=1)[..., None]
    lag = functional.pad(rhythm.late_phase - rhythm.phase, (1, 0))[..., None]
    since = phase - phase[:, :1]
    vigour = uniform(0.7, 1.4, clips, 1, 1) * (1 - 0.7 * sometimes(0.12, clips, 1, 1))
    local = since + lag * 0.25 * along_wall(7, clips, 1)
    # An outlined tip comes down about 4 mm, partly because the cavity closes there. The tissue may not.
    change = change - uniform(0, 1.1, clips, 1, 1) * change[:, [MIDDLE]]
    shape = outline[:, None] + (vigour * local)[..., None] * (smoother(2.5) @ change)[:, None]
    along, outward = directions(shape, geometry.slope_matrix(1.5))
    shape = shape + (since * 1.5 * along_wall(4, clips, 1))[..., None] * outward

    thickening = vigour * (uniform(0.05, 0.5, clips, 1, 1) + 0.12 * along_wall(4, clips, 1))
    depth = thickness[:, None] * (1 + thickening * phase) / (1 + thickening * phase[:, :1])
    shear = since * uniform(0, 3, clips, 1, 1) * along_wall(5, clips, 1)
    faces = torch.stack([shape, shape + depth[..., None] * outward + shear[..., None] * along], dim=2)
    sliding = phase * random_sliding(clips)[:, None] + 0.7 * lag * random_sliding(clips)[:, None]
    even = geometry.evenly_spaced(shape, torch.full(shape.shape[:2], float(MIDDLE)))
    indices = (interpolation(torch.arange(NODES) + sliding) @ even[..., None])[..., 0]
    faces = interpolation(indices)[:, :, None] @ faces

    # The whole heart also swings, and the probe drifts.
    times = functional.pad(rhythm.times, (1, 0))[..., None]
    sway = since * torch.randn(clips, 1, 3) + 0.5 * lag * torch.randn(clips, 1, 3)
    sway = (sway + 0.25 * times * torch.randn(clips, 1, 3))[:, :, None, None]
    turned = (faces - outline.mean(dim=1)[:, None, None, None]).flip(-1) * torch.tensor([1.0, -1.0])
    return faces + 2.5 * sway[..., :2] + 0.025 * sway[..., 2:] * turned


def backward_map(rest: Tensor, moved: Tensor) -> Tensor:
    """A thin-plate spline on a coarse grid, [clips, t, 3, y, x], for walls given by their two faces.

    Its channels are the shift in x and y to where each spot's tissue lay at `rest`, and the spot's depth
    in the wall: 0 at the inner face and 1 at the outer.
    """
    angles = torch.arange(10) * math.pi / 5
    ring = torch.stack([angles.cos(), angles.sin()], dim=1) * 230 + torch.tensor([WIDTH / 2, HEIGHT / 2])

    def knots(faces: Tensor) -> Tensor:
        axis = (faces[:, :, 0, 3:12:4] + faces[:, :, 0].flip(2)[:, :, 3:12:4]) / 2
        return torch.cat(
            [faces[..., ::2, :].flatten(2, 3), axis, ring.expand(*faces.shape[:2], -1, -1)], dim=2
        )

    def basis(points: Tensor, centres: Tensor) -> Tensor:
        x, y = (points[..., None, axis] - centres[..., None, :, axis] for axis in (0, 1))
        squares = (x * x + y * y) / 1e4
        affine = functional.pad(points / 100 - 1.2, (0, 1), value=1).expand(*squares.shape[:-1], 3)
        return torch.cat([squares * (squares + 1e-9).log(), affine], dim=-1)

    centres = knots(moved)
    count = centres.shape[2]
    depths = torch.tensor([0.0] * (MIDDLE + 1) + [1.0] * (MIDDLE + 1) + [-1.5] * 3 + [5.0] * len(ring))
    values = torch.cat([knots(rest) - centres, depths[:, None].expand(*centres.shape[:3], 1)], dim=-1)
    rows = basis(centres, centres) + 2e-3 * torch.eye(count, count + 3)
    system = torch.cat([rows, functional.pad(rows[..., count:].mT, (0, 3))], dim=2)
    weights = torch.linalg.solve_ex(system, functional.pad(values, (0, 0, 0, 3))).result
    y, x = torch.linspace(0, HEIGHT - 1, _GRID[0]), torch.linspace(0, WIDTH - 1, _GRID[1])
    return (basis(torch.cartesian_prod(y, x).flip(1), centres) @ weights).mT.unflatten(3, _GRID)


def at_rest(shifts: Tensor, lines: Tensor) -> Tensor:
    """Where the tissue under lines [clips, t, layers, nodes, 2] lay, by a backward map."""
    found = sample(shifts[:, :, :2].flatten(0, 1), lines.flatten(0, 1))
    return lines + found.movedim(1, -1).reshape(lines.shape)


def followed(shifts: Tensor, rest: Tensor, guess: Tensor) -> Tensor:
    """Where a backward map truly takes lines at `rest`, from a near guess."""
    for _ in range(5):
        guess = guess + 0.75 * (rest - at_rest(shifts, guess)).clamp(-2, 2)
    return guess


def random_outlines(endocardium: Tensor, phase: Tensor) -> Tensor:
    """What an outline network might draw: the shape alone, with faults that grow through systole.

    The hinges slip, the walls are misplaced and move too little, and the apex may close up. The
    walls' faults are as large as the outliner's on loops of known motion: a tenth exceed 3 mm.
    """
    clips, count = phase.shape
    nodes, phase = torch.arange(NODES), phase[..., None]
    near = torch.softmax(-0.5 * ((torch.arange(count)[:, None] - torch.arange(count)) / (count / 12)) ** 2, 1)
    badness = log_uniform(0.4, 2.2, clips, 1, 1)

    def fault(width: float, steady: float, fickle: float) -> Tensor:
        values = steady * phase * along_wall(width, clips, 1) + fickle * near @ along_wall(
            width, clips, count
        )
        return badness * (values - values[:, :1])

    closing = sometimes(0.5, clips, 1, 1) * uniform(0, 3.3, clips, 1, 1) ** 2 * phase.clamp(min=0) ** 1.5
    tip = (-0.5 * ((nodes - MIDDLE) / 2.5) ** 2).exp()
    across = fault(3, 1.8, 1.6) + fault(7, 2.0, 0.6) - closing * tip
    slip = fault(4, 0.3, 0.25)
    lines = endocardium + across[..., None] * directions(endocardium, geometry.slope_matrix(1.5))[1]
    lines = torch.lerp(lines[:, :1], lines, uniform(0.7, 1.1, clips, 1, 1, 1))
    lines = interpolation(nodes + slip * (2 * nodes / PIECES - 1) ** 2) @ lines
    # The apex of an outline is a feature of its shape, and tissue slides through it.
    reach = geometry.size(lines - (lines[:, :, :1] + lines[:, :, -1:]) / 2)
    apex = (torch.softmax(reach / 2, dim=-1) * nodes).sum(dim=-1)
    apex = MIDDLE + (apex - apex[:, :1] + slip[..., MIDDLE]).clamp(-4, 4)
    outlines = interpolation(geometry.evenly_spaced(lines, apex)) @ lines
    return outlines + endocardium[:, :1] - outlines[:, :1]
