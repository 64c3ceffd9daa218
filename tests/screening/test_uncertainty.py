"""Strain's uncertainty, layer and method version, as training and screening meet them."""

import numpy as np
import pytest

from echofuse.base.errors import InputError
from echofuse.domain.features import BLOCKS, FEATURES
from echofuse.domain.sources import method_in, study_source, traced_source
from echofuse.screening.model.predictors import logit
from echofuse.screening.plan import TrainingPlan
from echofuse.screening.screen import screen, screen_patient
from echofuse.screening.training import train
from echofuse.screening.training.preparation import prepare
from echofuse.screening.validate import Trial
from echofuse.simulate.cohort import simulate_cohort

SOURCE = traced_source("endo", 1)
COHORT = simulate_cohort(240, random_state=2).assign(strain_source=SOURCE)
STRAIN = (*BLOCKS["pss"], *BLOCKS["glps"])


@pytest.fixture(scope="module")
def model():
    return train(COHORT, TrainingPlan("chd", validation="sealed", predictors=STRAIN))


@pytest.fixture(scope="module")
def by_probability(model):
    """The cohort's strain, the patient nearest the threshold first."""
    gaps = [abs((result.probability or 9) - model.card.threshold) for result in screen(model, COHORT)]
    return COHORT[list(STRAIN)].iloc[np.argsort(gaps)].to_dict("records")


def one(model, values, half=0.0, source=SOURCE):
    halves = dict.fromkeys(STRAIN, half) if half else None
    return screen_patient(model, values, source=source, simulated=True, uncertainties=halves)


def test_an_error_that_the_whole_wall_shares_gives_the_probabilities_at_its_two_ends(model, by_probability):
    values = by_probability[0]
    result = one(model, values, 0.5)
    ends = [one(model, {name: x + shift for name, x in values.items()}).probability for shift in (-0.5, 0.5)]
    assert np.ptp(logit(np.array(result.interval))) == pytest.approx(np.ptp(logit(np.array(ends))), rel=0.2)
    assert result.interval[0] < result.probability == one(model, values).probability < result.interval[1]
    assert "within the strain's uncertainty" in result.sentence
    assert one(model, values).interval is None


def test_unsure_strain_is_declined_only_where_it_leaves_the_answer_open(model, by_probability):
    declined = one(model, by_probability[0], 4.0)
    assert (declined.verdict, declined.probability, declined.interval) == ("declined", None, None)
    assert "too unsure" in declined.reasons[0]
    highest = max(screen(model, COHORT), key=lambda result: result.probability or 0)
    clear = COHORT[list(STRAIN)].iloc[highest.row - 1].to_dict()
    assert one(model, clear, 2.0).verdict == "above threshold"


def test_validation_declines_the_rows_that_screening_finds_too_unsure(model):
    table = simulate_cohort(40, random_state=5).assign(strain_source=SOURCE)
    table = table.assign(**{f"{name}_uncertainty": 4.0 for name in STRAIN})
    reasons = [" ".join(result.reasons) for result in screen(model, table)]
    assert any("too unsure" in reason for reason in reasons)
    assert Trial(model, table, "chd").validate().report.declined == sum(map(bool, reasons))


def test_a_table_gives_uncertainties_in_columns_that_are_never_predictors(model):
    table = COHORT.assign(pss_9_uncertainty=COHORT.chd.astype("category").cat.codes + COHORT.age / 100)
    assert {item.name for item in prepare(table, TrainingPlan("chd"), None).inputs} <= set(FEATURES)
    table.loc[1, "pss_9_uncertainty"] = np.nan
    first, second = screen(model, table[:2])
    assert (first.interval is None, second.interval is None) == (False, True)


@pytest.mark.parametrize("source", [traced_source("endo", 2), traced_source("mid", 2)])
def test_another_version_or_layer_is_neither_screened_nor_trained_on_beside_it(model, by_probability, source):
    assert "by another version of the method" in one(model, by_probability[0], source=source).reasons[0]
    with pytest.raises(InputError, match="which no model may mix"):
        prepare(COHORT.assign(strain_source=[SOURCE, source] * 120), TrainingPlan("chd"), None)


def test_a_source_names_its_version_and_0_1_0s_is_the_first():
    sources = ("echofuse endocardial", "echofuse 2 mid-layer", "echopac mid-layer")
    assert [method_in(source) for source in sources] == [1, 2, None]
    assert [study_source(source) for source in sources] == [sources[0], "echofuse 2 endocardial", sources[2]]
