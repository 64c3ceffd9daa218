"""Against the worked examples of the papers that the methods come from."""

import json
from dataclasses import astuple

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from echofuse import InputError, measure_agreement
from echofuse.agreement.statistics import intraclass_correlations
from echofuse_cli.main import app

# Bland and Altman 1986, table 1: peak flow by two meters.
PEAK_FLOW = pd.DataFrame(
    {
        "wright": [494, 395, 516, 434, 476, 557, 413, 442, 650, 433, 417, 656, 267, 478, 178, 423, 427],
        "mini": [512, 430, 520, 428, 500, 600, 364, 380, 658, 445, 432, 626, 260, 477, 259, 350, 451],
    }
)
# Bland and Altman 2007, table 1: each patient's repeats by ventriculography, then by impedance.
REPEATS = [
    ([7.83, 7.42, 7.89, 7.12, 7.88], [6.57, 5.62, 6.90, 6.57, 6.35]),
    ([6.16, 7.26, 6.71, 6.54], [4.06, 4.29, 4.26, 4.09]),
    ([4.75, 5.24, 4.86, 4.78, 6.05, 5.42], [4.71, 5.50, 5.08, 5.02, 6.01, 5.67]),
    ([4.21, 3.61, 3.72, 3.87, 3.92], [4.14, 4.20, 4.61, 4.68, 5.04]),
    ([3.13, 2.98, 2.85, 3.17, 3.09, 3.12], [3.03, 2.86, 2.77, 2.46, 2.32, 2.43]),
    ([5.92, 6.42, 5.92, 6.27], [5.90, 5.81, 5.70, 5.76]),
    ([7.13, 6.62, 6.58, 6.93], [5.09, 4.63, 4.61, 5.09]),
    ([4.54, 4.81, 5.11, 5.29, 5.39, 5.57], [4.72, 4.61, 4.36, 4.20, 4.36, 4.20]),
    ([4.48, 4.92, 3.97], [3.17, 3.12, 2.96]),
    ([4.22, 4.65, 4.74, 4.44, 4.50], [4.35, 4.62, 3.16, 3.53, 3.53]),
    ([6.78, 6.07, 6.52, 6.42, 6.41, 5.76], [7.20, 6.09, 7.00, 7.10, 7.40, 6.80]),
    ([5.06, 4.72, 4.90, 4.80, 4.90, 5.10], [4.50, 4.20, 3.80, 3.80, 4.20, 4.50]),
]


def test_the_peak_flow_example():
    limits = measure_agreement(PEAK_FLOW, "Wright", "mini").limits
    assert (limits.bias.value, limits.sd) == pytest.approx((-2.1, 38.8), abs=0.05)
    assert (limits.lower.value, limits.upper.value) == pytest.approx((-78.1, 73.9), abs=0.05)
    assert (limits.bias.low, limits.bias.high) == pytest.approx((-22.0, 17.8), abs=0.06)


def test_the_example_with_repeats():
    rows = [(n, *pair) for n, methods in enumerate(REPEATS) for pair in zip(*methods, strict=True)]
    result = measure_agreement(pd.DataFrame(rows, columns=["patient_id", "rv", "ic"]), "rv", "ic")
    assert (result.pairs, result.patients) == (60, 12)
    assert (result.limits.bias.value, result.limits.sd) == pytest.approx((0.6021667, 0.9906241), abs=1e-6)
    assert (result.limits.lower.value, result.limits.upper.value) == pytest.approx((-1.339, 2.544), abs=5e-4)


def test_shrout_and_fleiss_example():
    ratings = np.array([[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]])
    absolute, consistency = intraclass_correlations(ratings.astype(float), np.arange(6))
    # The intervals are as R's psych package prints them.
    assert astuple(absolute) == pytest.approx((0.29, 0.019, 0.76), abs=0.005)
    assert astuple(consistency) == pytest.approx((0.71, 0.342, 0.95), abs=0.005)


def test_kappa_matches_a_printout_of_sas_however_the_categories_are_spelt():
    counts = np.array([[0, 4, 1], [0, 8, 0], [0, 1, 5]])
    first, second = np.unravel_index(np.repeat(np.arange(9), counts.ravel()), counts.shape)
    words = np.array(["mild", "moderate", "severe"])
    table = pd.DataFrame({"a": words[first], "b": [f" {word.upper()}" for word in words[second]]})
    for each in (table, pd.DataFrame({"a": first, "b": second})):
        categories = measure_agreement(each, "a", "b").categories
        assert np.array_equal(categories.counts, counts)
        assert astuple(categories.kappa) == pytest.approx((0.4842, 0.2137, 0.7547), abs=1e-4)


def test_intervals_hold_the_truth_when_patients_repeat():
    random, patients = np.random.default_rng(0), np.repeat(np.arange(40), np.arange(40) % 5 + 1)
    # Each reading has variance 11, of which 9 is shared. The two differ by 0 ± 2.
    limit, icc = 1.96 * 2, 9 / 11
    truth = np.array([0, -limit, limit, icc, icc, 2 / np.pi * np.arcsin(icc)])
    held = []
    for _ in range(300):
        own = random.normal(0, [3, 1.5**0.5, 1.5**0.5], (40, 3))[patients]
        a, b = (own[:, :1] + own[:, 1:] + random.normal(0, 0.5**0.5, (len(patients), 2))).T
        result = measure_agreement(pd.DataFrame({"mrn": patients, "a": a, "b": b}), "a", "b", cutoff=0)
        _, low, high = np.transpose([astuple(each) for each in result.estimates().values()])
        held.append((low <= truth) & (truth <= high))
    assert np.mean(held, axis=0) == pytest.approx(0.95, abs=0.04)


def test_gaps_perfect_agreement_and_no_variation():
    same = measure_agreement(pd.DataFrame({"a": [1.5, 2, 4, None], "b": [1.5, 2, 4, 3]}), "a", "b")
    assert (same.dropped_rows, same.limits.sd) == (1, 0)
    assert astuple(same.icc) == pytest.approx((1, 1, 1))
    flat = measure_agreement(pd.DataFrame({"a": [1] * 4, "b": [1] * 4}), "a", "b")
    assert (flat.icc, flat.categories.kappa, len(flat.notes)) == (None, None, 2)
    answers = pd.DataFrame({"a": ["Y", "no", "unknown", "yes"], "b": [1, 0, 1, 0]})
    assert measure_agreement(answers, "a", "b").conclusion() == "a and b agree in 2 of 3 pairs."


def test_a_column_typed_without_its_minus_signs_agrees_as_the_signed_one_does():
    typed, signed = (measure_agreement(PEAK_FLOW * signs, "wright", "mini") for signs in ([1, -1], -1))
    assert (typed.limits, typed.icc) == (signed.limits, signed.icc)
    assert "negated" in typed.notes[0]


@pytest.mark.parametrize(
    ("table", "options", "cause"),
    [
        ({"a": [1, 2], "b": [1, 2]}, {}, "3 patients or more"),
        ({"a": [1, 2, 3], "b": [1, 2, 3], "who": "x"}, {"patient": "who"}, "there are 1"),
        ({"a": list("xyz"), "b": list("xyz")}, {"cutoff": 1}, "applies to numbers"),
        ({"a": range(30), "b": "x"}, {}, "do not both hold numbers"),
    ],
)
def test_refusals_name_their_cause(table, options, cause):
    with pytest.raises(InputError, match=cause):
        measure_agreement(pd.DataFrame(table), "a", "b", **options)


def test_the_command(tmp_path):
    PEAK_FLOW.to_csv(file := tmp_path / "flow.csv", index=False)
    command = ["agree", str(file), "wright", "mini", "--cutoff", "440"]
    assert "between -78.1 and 73.9" in CliRunner().invoke(app, command).stdout
    printed = json.loads(CliRunner().invoke(app, [*command, "--json"]).stdout)
    assert printed["categories"]["counts"] == [[7, 2], [1, 7]]
