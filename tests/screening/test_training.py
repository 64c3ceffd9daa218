"""Validation that cannot leak. Most tests are about the splits, so they use three quick learners."""

import hashlib
from functools import partial

import numpy as np
import pandas as pd
import pytest

from echofuse.base.errors import InputError
from echofuse.base.threads import using_threads
from echofuse.screening import training
from echofuse.screening.data.inputs import table_hash
from echofuse.screening.data.preprocessing import Preprocessor
from echofuse.screening.fitting import stack as fitting
from echofuse.screening.fitting import weighing
from echofuse.screening.plan import TrainingPlan
from echofuse.screening.results import Input
from echofuse.screening.training import train
from echofuse.simulate.cohort import simulate_cohort
from echofuse.tables.mapping_types import MappingChoices

COHORT = simulate_cohort(424, random_state=1)
NARROW = COHORT[["patient_id", "centre", "glps_mid", "psd", "age", "sex", "smoking", "chd", "strain_source"]]


@pytest.fixture
def quick(monkeypatch):
    learners = ("penalised logistic regression", "naive Bayes", "k-nearest neighbours")
    monkeypatch.setattr(training, "Recipe", partial(fitting.Recipe, learners=learners))


@pytest.fixture
def fitted_on(monkeypatch, quick):
    """The rows that each preprocessor, and so each set of learners, was fitted on."""
    seen, fit = [], Preprocessor.fit

    def spy(values, inputs, **options):
        if options:  # not the comparator on risk factors
            seen.append(values)
        return fit(values, inputs, **options)

    monkeypatch.setattr(Preprocessor, "fit", spy)
    return seen


@pytest.mark.parametrize("plan", [{"folds": 3}, {"validation": "sealed", "scheme": "thesis"}])
def test_shuffled_outcomes_give_an_interval_that_covers_one_half(plan):
    table = COHORT[:150].assign(chd=np.random.default_rng(0).permutation(COHORT["chd"][:150]))
    auc = train(table, TrainingPlan("chd", **plan)).report.auc
    assert auc.low < 0.5 < auc.high


def test_patients_entered_three_times_cannot_lift_noise(quick):
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.normal(size=(80, 6))).assign(y=np.tile([0, 1], 40))
    visits = pd.concat([noise] * 3, ignore_index=True)
    visits[list(range(6))] += rng.normal(0, 0.01, (240, 6))
    labelled = train(visits.assign(subject=np.tile(rng.permutation(80), 3)), TrainingPlan("y"))
    assert labelled.report.auc.low < 0.5 < labelled.report.auc.high
    assert (labelled.card.rows, labelled.card.patients) == (240, 80)
    assert train(pd.concat([noise] * 3), TrainingPlan("y")).report.auc.low < 0.5
    assert train(visits, TrainingPlan("y")).report.auc.low < 0.5


@pytest.mark.parametrize("scheme", ["thesis", "thesis-vote"])
def test_the_thesis_splits_exactly(fitted_on, monkeypatch, scheme):
    weighed, weigh = [], weighing._shrunken_weights
    monkeypatch.setattr(
        weighing, "_shrunken_weights", lambda scores, y: weighed.append(scores.shape) or weigh(scores, y)
    )
    model = train(COHORT, TrainingPlan("chd", validation="sealed", scheme=scheme))
    assert (model.report.rows, model.card.rows) == (64, 360)
    assert [len(values) for values in fitted_on] == [230] * 10
    assert len(np.unique(np.vstack(fitted_on), axis=0)) == 288
    assert weighed == [(58, 3)] * (10 if scheme == "thesis" else 0) + [(72, 10)]
    assert model.report.auc.low > 0.5


def test_sealed_rows_shape_nothing_in_the_model(fitted_on):
    plan = TrainingPlan("chd", validation="sealed")
    first = train(COHORT, plan)
    sealed = ~pd.MultiIndex.from_frame(COHORT.iloc[:, 2:6]).isin(
        list(map(tuple, np.vstack(fitted_on)[:, :4]))
    )
    assert sealed.sum() == 64
    changed = COHORT.copy()
    changed.loc[sealed, ["pss_1", "tp_3", "age"]] = [np.nan, 700, 95]
    second = train(changed, plan)
    assert second.report.auc != first.report.auc
    assert second.stack.threshold == first.stack.threshold
    np.testing.assert_array_equal(
        second.stack.predict(fitted_on[0]).log_odds, first.stack.predict(fitted_on[0]).log_odds
    )


@pytest.mark.parametrize(("intercept", "fits"), [(0, 2), (-4, 6)])
def test_a_large_cohort_needs_fewer_folds_unless_disease_is_rare(fitted_on, intercept, fits):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(22_000, 1))
    y = (x[:, 0] + intercept > rng.logistic(size=len(x))).astype(float)
    recipe = fitting.Recipe((Input("x", "x", "number"),), learners=("LDA",))
    stack = fitting.fit_stack(fitting.Rows(x, y, np.arange(len(y))), recipe, rng)
    assert len(fitted_on) == fits
    assert (stack.predict(x[y == 1]).probability >= stack.threshold).mean() == pytest.approx(0.9, abs=0.02)


@pytest.mark.parametrize(("size", "pairs"), [(200, 10), (2500, 5)])
def test_stacks_that_share_their_fits_are_still_sealed_from_their_folds(fitted_on, size, pairs):
    rng = np.random.default_rng(0)
    x, folds, sealed = rng.normal(size=(size, 1)), np.arange(size) % 5, [0, 1, 2, 3, 4, None]
    y = (x[:, 0] > rng.logistic(size=size)).astype(float)
    recipe = fitting.Recipe((Input("x", "x", "number"),), learners=("LDA", "naive Bayes"))

    def outputs(values, outcomes):
        rows = fitting.Rows(values, outcomes, np.arange(size))
        stacks, predictions = zip(
            *fitting.cross_fit(rows, recipe, folds, sealed, np.random.default_rng(1)), strict=True
        )
        assert predictions[3].log_odds == pytest.approx(stacks[3].predict(values[folds == 3]).log_odds)
        return np.array([[stack.threshold, *stack.predict(x).log_odds] for stack in stacks])

    before = outputs(x, y)
    assert len(fitted_on) == pairs + 5 + 1
    after = outputs(x + 3 * (folds == 2)[:, None], np.where(folds == 2, 1 - y, y))
    assert (before == after).all(axis=1).tolist() == [fold == 2 for fold in sealed]


def test_the_number_of_threads_changes_nothing():
    scores = []
    for threads in (1, 3):
        with using_threads(threads):
            scores.append(train(NARROW[:80], TrainingPlan("chd", validation="sealed")).report.brier)
    assert scores[0] == scores[1]


def test_the_default_report(quick):
    done = []
    model = train(COHORT, TrainingPlan("chd", prevalence=0.1, sensitivity=0.8), progress=done.append)
    card, report = model.card, model.report
    assert done == sorted(done)
    assert done[-1] == 1
    assert (report.method, report.rows, card.rows) == ("2 × 5-fold cross-validation", 424, 424)
    assert 0.7 < report.auc.value < 0.86
    assert report.sensitivity.low < 0.8 < report.sensitivity.high
    assert report.positive_predictive_value.value < 0.3 < 0.9 < report.negative_predictive_value.value
    assert report.brier.high < report.brier_without_model
    assert report.risk_factors.gain.value == pytest.approx(report.auc.value - report.risk_factors.auc.value)
    assert len(report.risk_factors.columns) == 7
    assert sum(group.rows for group in report.subgroups) == 4 * 424
    assert {group.level for group in report.subgroups if group.column == "sex"} == {"female", "male"}
    assert (len(card.inputs), card.simulated, card.sources) == (71, True, ("simulated mid-layer",))


def test_a_few_sealed_patients_are_grouped_as_the_cohort_is(quick):
    table = NARROW[:80].drop(columns="centre").assign(clinic=np.arange(80) % 8)
    report = train(table, TrainingPlan("chd", validation="sealed", centre="clinic")).report
    ages, clinics = ([g.level for g in report.subgroups if g.column == name] for name in ("age", "clinic"))
    assert ages == [f"{table['age'].median():g} or less", f"over {table['age'].median():g}"]
    assert 2 < len(clinics) == len(set(clinics) & set("01234567"))


def test_leaving_a_centre_out_leaves_its_patients_out(fitted_on):
    table = NARROW.assign(psd=np.arange(424) / 2 + 0.1)
    first, second = (table.index[table["centre"] == name][0] for name in ("simulated A", "simulated B"))
    table.loc[second, "patient_id"] = table.loc[first, "patient_id"]
    report = train(table, TrainingPlan("chd", validation="centres")).report
    assert (report.method, report.rows) == ("leaving out each of 3 centres", 424)
    without_a = table[(table["centre"] != "simulated A") & (table.index != second)]
    assert set(np.vstack(fitted_on[:6])[:, 1]) == set(without_a["psd"])


def test_an_external_table_is_scored_and_never_trained_on(fitted_on):
    external = NARROW[300:].rename(columns={"smoking": "Smoker", "chd": "CHD"})
    model = train(NARROW[:300], TrainingPlan("chd"), external=external)
    assert (model.report.method, model.report.rows, model.card.rows) == ("an external table", 124, 300)
    assert max(map(len, fitted_on)) == 300
    assert all(note.startswith("The stack is") for note in model.card.notes)


@pytest.mark.parametrize("external", [COHORT[290:], COHORT[290:].drop(columns="patient_id")])
def test_an_external_table_may_share_no_patient(external):
    with pytest.raises(InputError, match="shares 10 patients"):
        train(COHORT[:300], TrainingPlan("chd"), external=external)


def test_a_plan_may_use_the_uploads_own_names(quick):
    table = NARROW.rename(columns={"smoking": "Smoker", "psd": "spread"}).assign(
        vessels=lambda t: t["chd"].eq("yes") * 2
    )
    table.loc[:3, "chd"] = None
    plan = TrainingPlan("CHD", exclude=("smoker",), risk_factors=("Age",), validation="sealed")
    card = train(table, plan, choices=MappingChoices({"spread": "psd"})).card
    assert [item.name for item in card.inputs] == ["glps_mid", "psd", "age", "sex"]
    assert [item.column for item in card.left_out if item.leak] == ["vessels"]
    assert "Rows without an outcome were skipped: 4." in card.notes


def test_a_risk_factor_can_be_the_outcome(quick):
    table = NARROW.assign(smoking=NARROW["smoking"].map({0: "N", 1: "Y"}))
    card = train(table, TrainingPlan("smoking", positive="Y", validation="sealed")).card
    assert (card.outcome, card.positive) == ("smoking", "Y")
    assert not any("smoking" in item.name for item in card.inputs)


def test_the_hash_follows_the_values(quick):
    plan = TrainingPlan("chd", validation="sealed")
    same, again, other = (
        train(t, plan).card.data_sha256 for t in (NARROW, NARROW.astype({"age": int}), NARROW[1:])
    )
    assert same == again != other


@pytest.mark.parametrize("columns", [["a"], ["a", "b", "a", "c", "d"]])
def test_the_hash_is_the_one_that_stored_models_hold(columns):
    numbers = [np.nan, -0.0, 1 / 3, 1e22, -np.inf]
    table = pd.DataFrame({"a": numbers, "b": list("vw,yz"), "c": range(5), "d": pd.array(numbers)})
    table = table[columns].set_axis([0, 0, 3, 2, 1])
    text = table.to_csv(index=False, float_format="%.12g", lineterminator="\n")
    assert table_hash(table) == hashlib.sha256(text.encode()).hexdigest()
    assert table["a"].to_numpy().dtype == float


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (NARROW[:15], {}, "Too few patients"),
        (NARROW, {"outcome": "cath"}, "no column named"),
        (NARROW, {"validation": "external"}, "needs an external table"),
        (NARROW.drop(columns="centre"), {"validation": "centres"}, "name the column"),
        (NARROW.assign(centre="one"), {"validation": "centres"}, "from 2 to 50 centres"),
        (NARROW, {"prevalence": 20}, "between 0 and 1"),
        (NARROW, {"folds": 1}, "2 to 20 folds"),
        (NARROW, {"predictors": ("patient_id",)}, "No column is left"),
        (NARROW, {"exclude": ("age",), "risk_factors": ("age",)}, "not among the predictors"),
    ],
)
def test_a_bad_plan_is_named(table, options, message):
    with pytest.raises(InputError, match=message):
        train(table, TrainingPlan(**{"outcome": "chd"} | options))
