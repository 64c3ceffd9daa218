import numpy as np
import pytest

from echofuse.domain.segments import NAMES
from echofuse.figures import theme
from echofuse.figures.bullseye import STRAIN, WALLS, bullseye, centre, outline, symmetric


def area(border):
    x, y = border.T
    return abs(x[:-1] @ y[1:] - x[1:] @ y[:-1]) / 2


def test_the_segments_fill_the_disc():
    assert sum(area(outline(number)) for number in NAMES) == pytest.approx(np.pi, rel=2e-3)


def test_each_segment_lies_towards_the_wall_it_is_named_for():
    directions = {name.lower(): angle for name, angle in WALLS.items()} | {"septal": 180, "lateral": 0}
    assert (directions["anterior"], directions["anteroseptal"]) == (90, 150)
    for number in range(1, 17):
        x, y = centre(number)
        assert round(np.degrees(np.arctan2(y, x))) % 360 == directions[NAMES[number].split()[1]]


def test_what_was_not_measured_is_a_dash_and_never_the_colour_of_zero():
    plot = bullseye({1: -18.4, 2: -0.2, 3: None, 4: np.nan}, marked=[1])
    fills = {int(patch.name): patch.fillcolor for patch in plot.layout.shapes}

    assert plot.data[-1].text[:5] == ("−18*", "0", "–", "–", "–")
    assert fills[3] == fills[4] == fills[5] != fills[2]


def test_values_past_the_scale_take_its_end_colours():
    assert (STRAIN.colour(-90), STRAIN.colour(90)) == (STRAIN.colours[0], STRAIN.colours[-1])
    assert symmetric("Effect", [None, -0.3, 0.1]).high == 0.3


def test_labels_hold_no_markup_for_plotly():
    assert not {"<", "$", "{"} & set(theme.text("<a href='x'>$y$ %{z}</a>"))


def test_an_uncertainty_is_printed_only_under_a_value():
    labels = bullseye({1: -18.2, 2: -9.0, 3: None}, uncertainties={1: 3.4, 2: None, 3: 5.0}).data[-1]
    assert labels.text[:3] == ("−18<br><sup>±3</sup>", "−9", "–")
