"""The tracker's network: it moves three lines until the wall looks the same along them in every frame.

Each pass unrolls the wall into a strip at the present estimate, and correlates every node's patch with the
same patch at other times. Convolutions over time and along the wall turn that into corrections.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from echofuse.echo.track.crop import HEIGHT, NODES, WIDTH
from echofuse.echo.training.tracker import lines as geometry
from echofuse.echo.training.tracker.lines import directions, interpolation, piece_lengths

PASSES = 3
LAYERS = 3

_BANDS, _ROWS = 4, 4
"""A patch is one node's share of one band of depth."""
_DEPTHS = -0.35, 1.25
"""The strip's edges, where the endocardium is 0 and the epicardium 1."""
_COLUMNS = 8
"""Samples to a node."""
_SPOTS = _ROWS * _COLUMNS // 4
"""Filters are read at every other row and column of a patch."""
_TEXTURES, _PROBES = 4, 7
"""Filters of the other frames, and the filters of a frame itself that each is multiplied with."""
_FILTER_SCALE = 0.25
"""Slows the filters' learning to suit their small weights."""
_CHANNELS, _REFERENCES, _FACTS = 64, 6, 16
_DILATIONS = (1, 1), (2, 2), (4, 4), (8, 1), (1, 8), (2, 2), (1, 1)


class Convolution(nn.Module):
    """Its weight is kept as a matrix, which is what Muon optimises."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        kernel: tuple[int, int] = (1, 1),
        dilation: tuple[int, int] = (1, 1),
        *,
        gain: float = 1.0,
    ) -> None:
        super().__init__()
        fan = inputs * kernel[0] * kernel[1]
        self.weight = nn.Parameter(torch.randn(outputs, fan) * gain / fan**0.5)
        self.bias = nn.Parameter(torch.zeros(outputs))
        self.shape, self.dilation = (outputs, inputs, *kernel), dilation
        self.padding = tuple(side // 2 * gap for side, gap in zip(kernel, dilation, strict=True))

    def forward(self, values: Tensor) -> Tensor:
        return functional.conv2d(
            values, self.weight.view(self.shape), self.bias, 1, self.padding, self.dilation
        )


class _LocalMean(nn.Module):
    """A Gaussian blur of strips. It passes through a few rows and columns, at a sixth of the cost."""

    fewer_rows: Tensor
    all_rows: Tensor
    fewer_columns: Tensor
    all_columns: Tensor

    def __init__(self, rows: int, columns: int) -> None:
        super().__init__()
        for axis, count, width, rank in (("rows", rows, 3.0, 6), ("columns", columns, 4.0, 96)):
            indices = torch.arange(count)
            blur = torch.softmax(-0.5 * ((indices[:, None] - indices) / width) ** 2, dim=1)
            left, sizes, right = torch.linalg.svd(blur)
            self.register_buffer(f"fewer_{axis}", right[:rank].contiguous(), persistent=False)
            self.register_buffer(f"all_{axis}", (left * sizes)[:, :rank].contiguous(), persistent=False)

    def forward(self, strips: Tensor) -> Tensor:
        return self.all_rows @ (self.fewer_rows @ strips @ self.fewer_columns.T @ self.all_columns.T)


def _references(count: int) -> Tensor:
    """[t, references, t]: each frame meets itself, three spans of its past, the first frame and all others.

    A mean of several frames is less noisy than any one, and a long gap does not add up the steps' errors. The
    frame itself is taken off the rest, which leaves what has changed.
    """
    frames = torch.arange(count)
    ago = frames[:, None] - frames
    first = (frames == 0) & (ago >= 0)
    spans = [(ago >= near) & (ago <= far) for near, far in ((0, 0), (1, 1), (2, 3), (4, 8))]
    chosen = torch.stack([*spans, first, ago != 0], dim=1).float()
    members = chosen.sum(dim=2, keepdim=True)
    itself = chosen[:, :1] * (members > 0) * (torch.arange(_REFERENCES)[:, None] > 0)
    return chosen / members.clamp(min=1) - itself


def _first_filters() -> Tensor:
    """To start from: blobs of two sizes as textures, and as probes the same blobs' slopes and curvatures."""
    y, x = torch.meshgrid(torch.arange(6) - 2.5, torch.arange(12) - 5.5, indexing="ij")
    filters = torch.zeros(_TEXTURES * (_PROBES + 1), 3, *y.shape)
    for index, (channel, wide, deep) in enumerate(
        [(1, 0.8, 0.7), (0, 0.8, 0.7), (1, 1.8, 1.1), (2, 2.2, 1.2)]
    ):
        blob, left, right, far_left, far_right = (
            (-0.5 * (((x - shift) / wide) ** 2 + (y / deep) ** 2)).exp()
            for shift in (0, -2.5, 2.5, -4.5, 4.5)
        )
        probes = [blob, blob * x, blob * y, right - left, right + left - 2 * blob, far_right - far_left]
        bank = torch.stack([blob, *probes, blob * ((y / deep) ** 2 - 1)])
        bank = bank / bank.abs().sum(dim=(1, 2), keepdim=True) * (1.6 if channel < 2 else 4)
        filters[index, channel] = bank[0]
        filters[_TEXTURES + index * _PROBES :][:_PROBES, channel] = bank[1:]
    return filters


def _read(frames: Tensor, still: Tensor, x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
    """Frames [clips, t, pixels] and their mean [clips, pixels] at points [clips, t, n], over the mean grey.

    This is bilinear sampling, spelt out because ONNX Runtime's own takes three times as long.
    """
    x, y = x.clamp(0.0, WIDTH - 1.001), y.clamp(0.0, HEIGHT - 1.001)
    left, top = x.floor(), y.floor()
    corner, right, down = (top * WIDTH + left).long(), x - left, y - top
    corners = [corner + step for step in (0, 1, WIDTH, WIDTH + 1)]
    gain = 0.75 / (still.mean(dim=1)[:, None, None] + 0.1)

    def blend(a: Tensor, b: Tensor, c: Tensor, d: Tensor) -> Tensor:
        upper, lower = a + (b - a) * right, c + (d - c) * right
        return (upper + (lower - upper) * down) * gain

    usual = (still.gather(1, index.flatten(1)).reshape(x.shape) for index in corners)
    return blend(*(frames.gather(2, index) for index in corners)), blend(*usual)


class Matcher(nn.Module):
    """From the pictures and the present lines to what each node sees: [clips, channels, t, nodes].

    A correlation at a shift is the product of one filtered picture with a shifted filter of another. Here the
    filters are learnt, so a few products on a coarse grid do the work of a search.
    """

    channels = _BANDS * (_REFERENCES * _TEXTURES * _PROBES + 3)
    depths: Tensor
    columns: Tensor
    bands: Tensor
    nodes: Tensor

    def __init__(self) -> None:
        super().__init__()
        rows, columns = _BANDS * _ROWS + 2, (NODES + 2) * _COLUMNS
        constants = {
            "depths": interpolation(torch.linspace(*_DEPTHS, rows) * (LAYERS - 1), LAYERS),
            "columns": interpolation((torch.arange(columns) + 0.5) / _COLUMNS - 1.5).T,
            "bands": functional.pad(torch.eye(_BANDS).repeat_interleave(_ROWS, dim=1), (1, 1)) / _ROWS,
            "nodes": torch.eye(NODES + 2).repeat_interleave(_COLUMNS, dim=0)[:, 1:-1] / _COLUMNS,
        }
        for name, value in constants.items():
            self.register_buffer(name, value, persistent=False)
        self._strip = rows, columns
        self.local_mean = _LocalMean(rows, columns)
        self.filters = nn.Parameter(_first_filters() / _FILTER_SCALE)

    def forward(self, frames: Tensor, still: Tensor, lines: Tensor) -> Tensor:
        clips, count = frames.shape[:2]
        strips, levels = self._strips(frames, still, lines)
        with torch.autocast(frames.device.type, torch.bfloat16, enabled=frames.is_cuda):
            features = functional.conv2d(strips, self.filters * _FILTER_SCALE, stride=2, padding=(1, 5))
            scores = self._products(features, clips, count)
        return torch.cat([scores.float(), levels.reshape(clips, count, -1, NODES)], dim=2).transpose(1, 2)

    def _products(self, features: Tensor, clips: int, count: int) -> Tensor:
        """Every probe times its texture in every reference, averaged over the spots of a patch."""
        # One axis at a time, which ONNX Runtime moves several times as fast.
        spots = features.reshape(-1, _COLUMNS // 2).T.reshape(-1, _ROWS // 2, NODES + 2)[..., 1:-1]
        spots = spots.transpose(0, 1).reshape(_SPOTS, clips, count, -1, _BANDS * NODES)
        textures, probes = spots.split([_TEXTURES, _TEXTURES * _PROBES], dim=3)
        others = _references(count).flatten(0, 1) / _SPOTS @ textures.flatten(3)
        others = others.reshape(_SPOTS, clips, count, _REFERENCES, _TEXTURES, 1, -1)
        probes = probes.reshape(_SPOTS, clips, count, 1, _TEXTURES, _PROBES, -1)
        first, *rest = (other * probe for other, probe in zip(others.unbind(), probes.unbind(), strict=True))
        return sum(rest, first).reshape(clips, count, -1, NODES)

    def _strips(self, frames: Tensor, still: Tensor, lines: Tensor) -> tuple[Tensor, Tensor]:
        """Texture at even contrast, with and without what stands still, and each patch's brightness."""
        rows = (self.depths @ lines.flatten(3)).unflatten(3, (NODES, 2))
        x, y = ((axis @ self.columns).flatten(2) for axis in rows.unbind(dim=4))
        grey, usual = (values.reshape(-1, 1, *self._strip) for values in _read(frames, still, x, y))
        both = torch.cat([grey, grey - usual], dim=1)
        detail = both - self.local_mean(both)
        contrast = (self.local_mean(detail * detail).relu() + 4e-4).sqrt()
        levels = torch.cat([self.bands @ grey, self.bands * 5 @ contrast], dim=1) @ self.nodes
        return torch.cat([detail / contrast, grey - 1], dim=1), levels - 1


def _bounded(state: Tensor) -> Tensor:
    """Scaled to about unit size. Without this before each block, they outgrow one another and some die."""
    return state * ((state * state).mean(dim=1, keepdim=True) + 1).rsqrt()


class Tracker(nn.Module):
    slopes: Tensor
    bending: Tensor
    to_nodes: Tensor
    pooling: Tensor
    depths: Tensor

    def __init__(self) -> None:
        super().__init__()
        to_nodes = interpolation((torch.arange(NODES) - 0.5).clamp(0, NODES - 2), NODES - 1).T
        pooling = to_nodes.T @ geometry.stretches()
        constants = {
            "slopes": geometry.slope_matrix(1.3),
            "bending": geometry.smoother(1.5),
            "to_nodes": to_nodes,
            "pooling": pooling / pooling.sum(dim=0),
            "depths": torch.linspace(0, 1, LAYERS)[:, None, None],
        }
        for name, value in constants.items():
            self.register_buffer(name, value, persistent=False)
        self.matcher = Matcher()
        self.entry = Convolution(Matcher.channels + _FACTS + _CHANNELS, 2 * _CHANNELS, gain=1.5)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                Convolution(_CHANNELS, _CHANNELS, (3, 3), dilation, gain=1.4),
                nn.LeakyReLU(0.1),
                Convolution(_CHANNELS, _CHANNELS, gain=0.4),
            )
            for dilation in _DILATIONS
        )
        self.context = Convolution(_CHANNELS, _CHANNELS, gain=0.3)
        self.moves = nn.Linear(_CHANNELS, 4 * (LAYERS + 1))
        nn.init.zeros_(self.moves.weight)
        nn.init.zeros_(self.moves.bias)
        self.doubt = nn.Sequential(nn.Linear(2 * _CHANNELS, 64), nn.ReLU(), nn.Linear(64, 2 * LAYERS))

    def forward(
        self, frames: Tensor, outlines: Tensor, thickness: Tensor, passes: int = PASSES, unlearnt: int = 0
    ) -> list[tuple[Tensor, Tensor]]:
        """Track clips [clips, t, y, x] from their outlines [clips, t, nodes, 2] and the first frame's wall.

        Each pass gives the lines, [clips, t, layers, nodes, 2], and the logarithm of half the 90% interval of
        the strain of each of `lines.stretches`, [clips, t, layers, 8]. The first `unlearnt` passes are
        left out, and cost no backward work.
        """
        frames = frames.flatten(2)
        still = (torch.ones(1, frames.shape[1]) @ frames)[:, 0] / frames.shape[1]
        guide = outlines[:, :1] + self.bending @ (outlines - outlines[:, :1])
        wall = directions(guide, self.slopes)[1] * thickness[:, None, :, None]
        lines = guide[:, :, None] + self.depths * wall[:, :, None]
        memory = torch.zeros(frames.shape[0], _CHANNELS, frames.shape[1], NODES)
        estimates = []
        for index in range(passes):
            if index <= unlearnt:
                memory = memory.detach()
            lines = lines.detach()
            axes = torch.stack(directions(lines[:, :, 1], self.slopes), dim=-2)
            seen = [self.matcher(frames, still, lines), self._facts(lines, outlines, axes), memory]
            memory = self._think(
                torch.cat([part.permute(0, 2, 3, 1) for part in seen], dim=3).permute(0, 3, 1, 2)
            )
            lines = lines + self._corrections(memory, axes)
            estimates.append((lines, self._doubts(memory)))
        return estimates[unlearnt:]

    def _facts(self, lines: Tensor, outlines: Tensor, axes: Tensor) -> Tensor:
        """The estimate itself: its gap to the outlines, its speed, its wall, its strain and where it lies."""
        inner, middle, outer = lines.unbind(dim=2)
        wall = outer - inner
        speed = middle - torch.cat([middle[:, :1], middle[:, :-1]], dim=1)
        vectors = torch.stack(
            [(inner - outlines) / 5, speed / 2, (middle - middle[:, :1]) / 15, wall / 15], -1
        )
        local = (axes[..., None] * vectors[..., None, :, :]).sum(dim=-2)
        pieces = piece_lengths(torch.cat([lines, outlines[:, :, None]], dim=2)) @ self.to_nodes
        strains = 5 * (pieces / pieces[:, :1] - 1)
        thickening = (local[..., 3] - local[:, :1, ..., 3]) * 3
        facts = torch.cat([local.flatten(3), thickening, axes[..., 0, :], strains.transpose(2, 3)], dim=-1)
        return facts.clamp(-6, 6).permute(0, 3, 1, 2)

    def _think(self, seen: Tensor) -> Tensor:
        with torch.autocast(seen.device.type, torch.bfloat16, enabled=seen.is_cuda):
            values, gates = self.entry(seen).float().chunk(2, dim=1)
            # A product, because how far a patch moved depends on how well it matches at all.
            state = values * (1 + torch.tanh(gates))
            for index, block in enumerate(self.blocks):
                state = state + block(_bounded(state))
                if index == 2:
                    state = state + self.context(_bounded(state).relu().mean(dim=2, keepdim=True))
        return _bounded(state)

    def _corrections(self, memory: Tensor, axes: Tensor) -> Tensor:
        """Moves of the whole wall and of each layer, for one frame and for all that follow it."""
        moves = self.moves(memory.permute(0, 2, 3, 1)).unflatten(3, (2, LAYERS + 1, 2))
        moves = 2 * moves[:, :, :, 0] + 0.7 * moves[:, :, :, 1].cumsum(dim=1)
        moves = moves - moves[:, :1]
        moves = (moves[:, :, :, :1] + 0.4 * moves[:, :, :, 1:]).transpose(2, 3)
        return (moves[..., None] * axes[:, :, None]).sum(dim=-2)

    def _doubts(self, memory: Tensor) -> Tensor:
        pooled = (memory @ self.pooling).permute(0, 2, 3, 1)
        so_far = pooled.cumsum(dim=1) / torch.arange(1, pooled.shape[1] + 1)[:, None, None]
        doubts = self.doubt(torch.cat([pooled, so_far], dim=-1))
        return torch.cat([doubts[:, :, :-1, :LAYERS], doubts[:, :, -1:, LAYERS:]], dim=2).transpose(2, 3)
