"""Half the 90% interval of each value, from what the tracker expects of itself and what the beats show.

Doubts and values are arrays with one entry for each reported beat.
"""

from math import hypot

import numpy as np

from echofuse.base.arrays import Floats
from echofuse.echo.track.wall import speckle_seen

_WALL_DOUBT, _APICAL_DOUBT = 2.5, 5.0
"""What the network's own simulation lacks: errors in where a segment lies, and in when systole ends."""
_BLIND_DOUBT = 13.0
"""A segment's doubt from its outline alone."""
_OUTLINE_DOUBT = 2.5
"""Real outlines are harder than simulated ones. This is what that adds to GLS."""
_EF_SCALE = 0.17
"""Fitted to the experts' EF on the CAMUS validation patients of even number."""
_IN_SHADOW = {"segment": 15.0, "gls": 5.0, "ef": 20.0}
"""Times `passing_shadow`. Fitted to simulated shadows over the loops that taught the tracker."""
_NINETY_PERCENT = 1.645
"""Of a normal distribution lies within so many SDs."""


def of_segment(doubts: Floats, values: Floats, correlation: float, shadow: float, *, apical: bool) -> float:
    """The tracker invents motion where there is no speckle, so a low correlation widens its doubt."""
    blind = _BLIND_DOUBT * (1 - speckle_seen(correlation))
    usual = _APICAL_DOUBT if apical else _WALL_DOUBT
    return hypot(np.median(doubts), usual, blind, _IN_SHADOW["segment"] * shadow, _between_beats(values))


def of_gls(doubts: Floats, values: Floats, shadow: float) -> float:
    return hypot(np.median(doubts), _OUTLINE_DOUBT, _IN_SHADOW["gls"] * shadow, _between_beats(values))


def of_ef(values: Floats, confidence: float, shadow: float) -> float:
    """EF errs in proportion to the share of the cavity that is left, and more on unsure outlines."""
    outlines = _EF_SCALE * abs(100 - np.median(values)) / confidence
    return hypot(outlines, _IN_SHADOW["ef"] * shadow, _between_beats(values))


def _between_beats(values: Floats) -> float:
    """More beats do not narrow a doubt, since they share its causes, but their spread adds to it."""
    return _NINETY_PERCENT * float(values.std(ddof=1)) / len(values) ** 0.5 if len(values) > 1 else 0.0
