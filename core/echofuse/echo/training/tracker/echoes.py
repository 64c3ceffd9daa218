"""A still frame set in motion, with texture that is as hard to follow as a real wall's.

Along real walls, fine speckle keeps a correlation of about 0.56, 0.43, 0.30 and 0.17 over 1, 2, 4 and 8
frames: a slow decay, under much noise that is new on every frame. Clips are drawn on both sides of that.
"""

import math

import torch
from torch import Tensor
from torch.nn import functional

from echofuse.echo.track.crop import HEIGHT, WIDTH
from echofuse.echo.training.tracker.chance import field, log_uniform, sometimes, uniform
from echofuse.echo.training.tracker.lines import sample
from echofuse.echo.training.tracker.motion import Rhythm

_SIZE = HEIGHT, WIDTH
_FINE, _COARSE = 2.5, 7.0
"""The blurs, in pixels, that part speckle from coarser texture, and that from the anatomy."""


def _frequencies() -> Tensor:
    return torch.fft.fftfreq(HEIGHT)[:, None] ** 2 + torch.fft.rfftfreq(WIDTH) ** 2


def _filtered(pictures: Tensor, response: Tensor) -> Tensor:
    return torch.fft.irfft2(torch.fft.rfft2(pictures) * response, _SIZE)


def _blurred(pictures: Tensor, width: float | Tensor) -> Tensor:
    return _filtered(pictures, (-2 * math.pi**2 * width**2 * _frequencies()).exp())


def _sector(stills: Tensor) -> Tensor:
    """1 between the lit pixels of each row and column, but for a margin in which the sector's edge rings."""
    lit = stills > 5
    sides = [(lit.cumsum(dim) > 0) & (lit.flip(dim).cumsum(dim).flip(dim) > 0) for dim in (2, 3)]
    return -functional.max_pool2d(-(sides[0] | sides[1]).float(), 7, 1, 3)


def _filled(pictures: Tensor, sector: Tensor, width: float) -> Tensor:
    """Blurred within the sector, and carried on beyond its edge."""
    far = _blurred(pictures * sector, 16) / _blurred(sector, 16).clamp(min=1e-3)
    return (_blurred(pictures * sector, width) + 0.02 * far) / (_blurred(sector, width) + 0.02)


def _grain(texture: Tensor) -> Tensor:
    """The filter that gives white noise this texture's grain, at unit variance."""
    y, x = torch.fft.fftfreq(HEIGHT) * HEIGHT, torch.fft.fftfreq(WIDTH) * WIDTH
    near = (
        torch.fft.irfft2(torch.fft.rfft2(texture).abs() ** 2, _SIZE) * (-(y[:, None] ** 2 + x**2) / 400).exp()
    )
    return (torch.fft.rfft2(near).real.clamp(min=0) / (near[..., :1, :1] + 1e-6)).sqrt()


def origins(shifts: Tensor, phase: Tensor) -> Tensor:
    """Where each pixel's tissue lay at rest, [clips, t, y, x, 2], from a `backward_map`.

    Only the wall keeps to that map. The pericardium slides over it, and trabeculae move on their own.
    """
    clips, count = phase.shape
    full = functional.interpolate(
        shifts.flatten(0, 1).contiguous(), _SIZE, mode="bilinear", align_corners=True
    )
    shift, depth = full.unflatten(0, (clips, count)).split([2, 1], dim=2)
    y, x = torch.arange(HEIGHT)[:, None].expand(_SIZE), torch.arange(WIDTH).expand(_SIZE)
    beside = torch.sigmoid((205 - y) / 6)
    stuck = (field(clips, 3) + uniform(-0.5, 1, clips, 1, 1, 1)).clamp(0, 1) * beside
    outside = torch.sigmoid((depth - uniform(0.9, 1.3, clips, 1, 1, 1, 1)) * 20)
    inside = torch.sigmoid((uniform(-0.4, -0.05, clips, 1, 1, 1, 1) - depth) * 15)
    astray = field(clips, 7, 2) * uniform(0, 7, clips, 1, 1, 1) * beside
    shift = shift - outside * stuck[:, None] * (shift - shift[:, :1])
    shift = shift + inside * phase[..., None, None, None] * astray[:, None]
    return (shift + torch.stack([x, y])).movedim(2, -1).contiguous()


def carried(pictures: Tensor, where: Tensor) -> Tensor:
    """Pictures at rest, [clips, 1 or t, y, x], as they lie on each frame."""
    if pictures.shape[1] == 1:
        return sample(pictures, where.flatten(1, 2), "reflection").reshape(where.shape[:-1])
    return sample(pictures.flatten(0, 1)[:, None], where.flatten(0, 1), "reflection").reshape(
        where.shape[:-1]
    )


def _decaying_noise(ages: Tensor) -> Tensor:
    """White noise whose correlation between two frames is exp(−the difference of their ages)."""
    noise = torch.randn(ages.shape)
    memory = (-ages.diff(dim=1)).exp()
    noise[:, 1:] *= (1 - memory**2).sqrt()
    for frame in range(1, ages.shape[1]):
        noise[:, frame].addcmul_(noise[:, frame - 1], memory[:, frame - 1])
    return noise


def _clutter_power(clips: int) -> Tensor:
    """The power of what stands still, over the tissue's: mostly near the probe, and in patches."""
    fading = uniform(0, 1, clips, 1, 1, 1).sqrt() * torch.linspace(0, 1, HEIGHT)[:, None]
    amount = sometimes(0.75, clips, 1, 1, 1) * log_uniform(0.08, 1.5, clips, 1, 1, 1)
    return amount * (1 - fading) * (0.5 * field(clips, 5)).exp()


def _evened(texture: Tensor, sector: Tensor) -> tuple[Tensor, Tensor]:
    """A texture at unit strength, and the local strength that it had."""
    strength = (_filled(texture**2, sector, 6).clamp(min=0) + 0.5).sqrt()
    return texture * sector / strength, strength


def _reverberation(texture: Tensor) -> Tensor:
    """Grain like the texture's own, or the ghost of another clip's anatomy."""
    grain = _filtered(torch.randn(texture.shape), _grain(texture))
    return torch.where(sometimes(0.7, len(texture), 1, 1, 1) > 0, grain, texture.roll(1, 0))


def worsened(frames: Tensor, phase: Tensor) -> Tensor:
    """Real frames, [clips, t, y, x], under more clutter and noise than they had."""
    first, clips = frames[:, :1], len(frames)
    sector = _sector(first)
    texture, strength = _evened(first - _filled(first, sector, _FINE), sector)
    noise = _filtered(torch.randn(frames.shape), _grain(texture)) * uniform(0, 0.8, clips, 1, 1, 1) ** 2
    return as_scanned(
        frames + sector * strength * (noise + _reverberation(texture) * _clutter_power(clips).sqrt()), phase
    )


def beating(stills: Tensor, at: Tensor, where: Tensor, rhythm: Rhythm) -> Tensor:
    """Frames [clips, t, y, x] from stills [clips, 1, y, x] that were taken `at` a phase, moved by `origins`.

    New speckle is carried as white noise and given its grain afterward. A warp would stretch the grain, which
    real strain does not, and a network would learn to read strain from that.
    """
    clips = len(stills)
    one = clips, 1, 1, 1
    sector = _sector(stills)
    smooth, anatomy = _filled(stills, sector, _FINE), _filled(stills, sector, _COARSE)
    # Tissue leaves the plane fastest while it moves.
    pace = 0.5 * rhythm.times.diff(dim=1) + 0.5 * rhythm.phase.diff(dim=1).abs()
    clock = functional.pad(pace.cumsum(dim=1), (1, 0))[..., None, None]
    taken = (rhythm.phase - at[:, None]).abs().argmin(dim=1)
    decay = log_uniform(0.7, 9, *one) * (0.5 * field(clips, 6)).exp()
    dropout = sometimes(0.4, *one) * torch.sigmoid(4 * field(clips, 5) - 4) + sometimes(0.03, *one)
    dropout = dropout.clamp(max=1)
    fleeting = torch.sigmoid(uniform(-3, 0.3, *one) + 0.6 * field(clips, 7))
    clutter = _clutter_power(clips)

    frames = torch.lerp(carried(anatomy, where), _filled(anatomy, sector, 14), 0.8 * dropout)
    bands = (stills - smooth, 1.0, 1.0), (smooth - anatomy, uniform(0.05, 0.7, *one), uniform(0.1, 0.8, *one))
    for texture, slower, calmer in bands:
        texture, strength = _evened(texture, sector)
        ages = clock * decay * slower
        noise = _decaying_noise(ages)
        original = (-(ages - ages[torch.arange(clips), taken][:, None]).abs()).exp() * sector
        noise = noise - original * noise[torch.arange(clips), taken][:, None]
        fresh = torch.lerp(fleeting * calmer, torch.ones_like(dropout), dropout)
        lasting = (1 - fresh).sqrt()
        white = lasting * carried(noise, where) + fresh.sqrt() * torch.randn(noise.shape)
        moving = lasting * carried(original * texture, where) + _filtered(white, _grain(texture))
        frames += (
            moving * carried(strength, where) + _reverberation(texture) * strength * (clutter * calmer).sqrt()
        )
    return as_scanned(frames, rhythm.phase) * sector


def _interference(clips: int, count: int) -> Tensor:
    """Bands that roll across the picture at a pace of their own, most often down it."""
    one = clips, 1, 1, 1
    tilt = uniform(-math.pi / 2, math.pi / 2, *one) * (0.1 + 0.9 * sometimes(0.5, *one))
    across = torch.arange(HEIGHT)[:, None] * tilt.cos() + torch.arange(WIDTH) * tilt.sin()
    turns = uniform(0, 1, *one) + 0.2 * torch.randn(one) * torch.arange(count)[:, None, None]
    strength = sometimes(0.2, *one) * log_uniform(2, 12, *one) * (0.3 * field(clips, 3)).exp()
    return strength * torch.sin(2 * math.pi * (across / log_uniform(4, 32, *one) - turns))


def _bearings(clips: int) -> Tensor:
    """Of each pixel, in radians, from a probe somewhere above the apex."""
    across = torch.arange(WIDTH) - WIDTH * uniform(0.25, 0.75, clips, 1, 1, 1)
    return torch.atan2(across, torch.arange(HEIGHT)[:, None] + uniform(0, 70, clips, 1, 1, 1))


def _shadow(bearings: Tensor, phase: Tensor) -> Tensor:
    """What a rib or the lung lets through. It drifts as the patient breathes, or swings with the beat."""
    one = len(phase), 1, 1, 1
    course = torch.lerp(phase, torch.linspace(0, 1, phase.shape[1]), sometimes(0.7, len(phase), 1))
    middle = uniform(-0.7, 0.7, *one) + 0.3 * torch.randn(one) * (course[..., None, None] - 0.5)
    off_middle = (bearings - middle).abs() / log_uniform(0.04, 0.3, *one)
    depth = sometimes(0.35, *one) * uniform(0.2, 0.85, *one)
    return 1 - depth * (-(off_middle ** uniform(1.5, 4, *one))).exp()


def _spokes(bearings: Tensor, count: int) -> Tensor:
    """Beams that electrical noise lights up, other ones on every frame."""
    clips, beams = len(bearings), 512
    one = clips, 1, 1
    struck = torch.rand(clips, count, beams) < log_uniform(0.01, 0.15, *one)
    glow = struck * uniform(0.5, 1, clips, count, beams) * sometimes(0.12, *one) * log_uniform(10, 60, *one)
    beam = (bearings.flatten(2) / log_uniform(0.007, 0.025, *one) + beams / 2).long()
    return glow.gather(2, beam.expand(-1, count, -1)).unflatten(2, _SIZE)


def as_scanned(frames: Tensor, phase: Tensor) -> Tensor:
    """Shadows that come and go, interference, and another scanner's sharpness, persistence and grey scale."""
    clips, count = phase.shape
    one = clips, 1, 1, 1
    bearings = _bearings(clips)
    noise = _interference(clips, count) + _spokes(bearings, count)
    frames = frames * _shadow(bearings, phase) + noise * (frames > 1)
    shade = field(clips, 6) * uniform(0, 0.25, *one) + phase[..., None, None] * field(clips, 8) * uniform(
        0, 0.2, *one
    )
    frames = _blurred(frames * shade.exp(), sometimes(0.35, *one) * uniform(0.3, 1.5, *one))
    persistence = sometimes(0.25, *one) * uniform(0, 0.3, *one) * (frames.shape[1] > 12)
    frames = torch.lerp(frames, torch.cat([frames[:, :1], frames[:, :-1]], dim=1), persistence)
    black = sometimes(0.3, *one) * uniform(0, 35, *one)
    grey = ((frames - black) / 255).clamp(min=0) ** log_uniform(0.7, 1.4, *one) * uniform(0.7, 1.1, *one)
    return (255 * grey + torch.randn(frames.shape) * uniform(0, 1.2, *one) ** 2).clamp(0, 255).round()
