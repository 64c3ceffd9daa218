from compression import zstd
from dataclasses import replace

import numpy as np
import pytest

from echofuse.base.records import to_json, to_record
from echofuse.domain.tracing import LayerStrain, Tracing, on_the_grid
from echofuse_backend.data.loops.compact import from_compact, to_compact

_ANGLES = np.linspace(0, np.pi, 65)
LINES = 300 + np.multiply.outer(200 + 30 * np.cos(np.arange(60) / 5), np.c_[np.cos(_ANGLES), np.sin(_ANGLES)])


def with_gap(*where):
    lines = LINES.copy()
    lines[where] = np.nan
    return lines


@pytest.mark.parametrize("rounded", [True, False])
@pytest.mark.parametrize("lines", [LINES, -LINES, LINES[:1], with_gap(7), with_gap(7, 3), with_gap(...)])
def test_every_number_comes_back_exactly(lines, rounded):
    kept = on_the_grid if rounded else lambda part: part
    tracing = Tracing(view="a4c", outlines=lines, sector=LINES[0], gls=-100 / 7)
    tracing = replace(kept(tracing), outer_layers={"mid": kept(LayerStrain(contours=lines))})
    for text in (to_compact(tracing), to_json(tracing)):
        assert to_record(from_compact(Tracing, text)) == to_record(tracing)


def test_a_rounded_line_is_within_half_a_step_and_takes_under_a_byte_a_number():
    tracing = on_the_grid(Tracing(view="a4c", outlines=with_gap(7)))
    np.testing.assert_allclose(tracing.outlines, with_gap(7), atol=0.005001, rtol=0)
    assert len(zstd.compress(to_compact(tracing))) < LINES.size
