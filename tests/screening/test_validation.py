"""What a report says of the stack: against simpler models, within centres, and on other patients."""

import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from typer.testing import CliRunner

import echofuse as ef
from echofuse.domain.features import BLOCKS
from echofuse.screening import training
from echofuse.screening.data.inputs import describe_input, encode
from echofuse.screening.data.preprocessing import Preprocessor
from echofuse.screening.fitting.stack import Recipe
from echofuse.screening.model import storage
from echofuse.screening.model.predictors import expit, logit
from echofuse.screening.plan import TrainingPlan
from echofuse.screening.screen import screen
from echofuse.screening.training.preparation import prepare
from echofuse.screening.validate import Trial
from echofuse.simulate.cohort import simulate_cohort
from echofuse.tables.mapping_types import MappingChoices
from echofuse_backend.data.screeners.presentation import present_training
from echofuse_cli.main import app


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    learners = ("penalised logistic regression", "k-nearest neighbours")
    monkeypatch.setattr(training, "Recipe", partial(Recipe, learners=learners))


def train(table, **plan):
    return training.train(table, TrainingPlan("y", repeats=1, **plan))


def trial(model, table, coded="as in training"):
    return Trial(model, table, "y", choices=MappingChoices(answers={"codes:sex": coded}))


def clinic(rows, seed, offset=0.0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal([60, 240, 55], [9, 40, 8], (rows, 3)), columns=["age", "chol", "lvef"])
    table["sex"] = rng.integers(1, 3, rows)
    log_odds = offset + (table.age - 60) / 9 + (table.chol - 240) / 40 + 2 * (1.5 - table.sex)
    return table.assign(y=(rng.random(rows) < expit(log_odds)).astype(int))


def test_noise_under_a_six_digit_key_is_no_better_than_chance():
    rng, who = np.random.default_rng(3), np.repeat(range(100), 3)
    table = pd.DataFrame(rng.normal(size=(100, 10))[who] + rng.normal(0, 0.3, (300, 10)))
    model = train(table.assign(record_id=rng.integers(10**5, 10**6, 100)[who], y=who % 2))
    assert model.card.patients == 100
    assert model.report.auc.low < 0.5
    assert any(note.startswith("Too few events") for note in model.card.notes)


def test_a_feature_that_only_marks_the_centre_earns_nothing():
    rng = np.random.default_rng(4)
    north = rng.random(400) < 0.5
    table = pd.DataFrame(
        {"x": rng.normal(3 * north), "site": north * 1, "y": rng.random(400) < 0.2 + 0.6 * north}
    )
    model = train(table)
    assert model.report.auc.low < 0.5 < model.report.auc.high < model.report.pooled_auc.low
    assert np.trapezoid(model.report.roc.sensitivity, model.report.roc.false_positive_rate) == pytest.approx(
        model.report.auc.value, abs=0.01
    )
    assert any("tells the centres apart" in note for note in model.card.notes)
    with pytest.raises(ef.InputError, match="cannot be told apart"):
        train(table.assign(y=north))


def test_the_stack_stands_beside_simpler_models_which_keep_a_coded_sex():
    model = train(clinic(500, 1))
    assert model.report.risk_factors.columns == ("age", "sex_as_coded")
    assert model.card.notes[0].startswith("The stack is no better than penalised logistic regression")
    assert model.card.notes[1].startswith("The stack is better than the risk factors alone")


def test_bare_codes_are_asked_about_and_a_known_coding_is_kept():
    table, new = clinic(300, 1), clinic(4, 2)
    flipped = new.assign(sex=3 - new.sex)

    def risks(model, patients, **answers):
        return [one.probability for one in screen(model, patients, choices=MappingChoices(answers=answers))]

    bare = train(table)
    with pytest.raises(ef.InputError, match="codes:sex"):
        risks(bare, flipped)
    assert risks(bare, new, **{"codes:sex": "as in training"}) == risks(
        bare, flipped, **{"codes:sex": "the other way round"}
    )
    assert len(risks(bare, table)) == 300

    told = training.train(
        table, TrainingPlan("y", repeats=1), choices=MappingChoices(answers={"coding:sex": "1 is male"})
    )
    with pytest.raises(ef.InputError, match="coding:sex"):
        risks(told, flipped)
    assert risks(told, flipped, **{"coding:sex": "2 is male"}) == risks(
        told, new.assign(sex=new.sex.map({1: "m", 2: "f"}))
    )


def test_results_carry_the_key_and_the_index_and_the_model_knows_the_missing_codes():
    table = clinic(200, 1).drop(columns="sex")
    table.loc[:9, "lvef"] = 999
    new = table[:3].assign(record_id=[1007, 2231, 3090]).set_axis(["a", "b", "c"])
    results = screen(train(table), new)
    assert [(one.patient, one.index) for one in results] == [("1007", "a"), ("2231", "b"), ("3090", "c")]
    assert [item.name for item in results[0].imputed] == ["lvef"]


def test_external_figures_are_of_the_patients_whom_the_model_would_screen():
    table, others = clinic(300, 1).drop(columns="sex"), clinic(200, 2).drop(columns="sex")
    others.loc[:39, "chol"] = np.nan
    model = training.train(table, TrainingPlan("y"), external=others)
    risks = pd.Series([one.probability for one in screen(model, others)], dtype=float).dropna()
    for report in (model.report, trial(model, others).validate().report):
        assert (report.declined, report.rows) == (200 - len(risks), len(risks))
        assert report.declined >= 40
        assert report.auc.value == pytest.approx(roc_auc_score(others.y[risks.index], risks))
    for seen in (table, pd.concat([others, table[:20]]).assign(site=1)):
        with pytest.raises(ef.InputError, match="trained on"):
            trial(model, seen)


def test_another_cohorts_bare_codes_are_never_assumed():
    table, others = clinic(300, 1), clinic(200, 2)
    model, flipped = train(table), others.assign(sex=3 - others.sex)
    with pytest.raises(ef.InputError, match='"codes:sex" in the answers'):
        Trial(model, flipped, "y")
    with pytest.raises(ef.InputError, match="codes:sex"):
        training.train(table, TrainingPlan("y"), external=flipped)
    turned = trial(model, flipped, "the other way round").validate()
    assert turned.report.auc == trial(model, others).validate().report.auc


def test_strangers_who_match_training_rows_by_chance_are_validated():
    table, others = (clinic(300, seed)[["age", "sex", "y"]].round() for seed in (1, 2))
    assert trial(train(table), others).validate().report.rows > 290


def test_the_report_follows_the_patients_from_the_table_to_the_scores():
    table = clinic(220, 1).assign(patient_id=np.arange(220) // 2)
    table.loc[:19, "y"], table.loc[20:69, "lvef"] = np.nan, np.nan
    model = train(table, validation="sealed", sealed_share=0.2)
    shown = present_training(model.card, model.report)
    tables = {each.title: each.rows for each in shown.tables}
    flow = [row[1:3] for row in tables["Flow of patients"]]
    assert flow == [[220, None], [20, None], [200, 100], [160, 80], [40, 20]]
    assert {row[0]: row[3] for row in tables["Inputs"]}["lvef"] == "25%"
    assert model.card.parameters == 5
    assert any(warning.startswith("Too few events") for warning in shown.warnings)


def test_recalibration_removes_an_offset_and_keeps_the_order():
    model, others = train(clinic(400, 1)), clinic(600, 2, offset=2)
    before, after = trial(model, others).validate(), trial(model, others).recalibrate()
    with pytest.raises(ef.InputError, match="recalibrated on"):
        trial(after, others)
    assert any("too low" in note for note in before.notes)
    assert after.report.calibration.intercept == pytest.approx(0, abs=0.1)
    assert after.report.sensitivity.value == pytest.approx(0.9, abs=0.03)
    values = encode(others.rename(columns={"sex": "sex_as_coded"}), model.card.inputs).values
    assert np.corrcoef(*(each.stack.predict(values).log_odds for each in (model, after)))[
        0, 1
    ] == pytest.approx(1)


def test_switzerlands_cholesterol_and_calibration_are_pointed_out(real_data):
    cleveland, swiss, veterans = (
        ef.read_table(real_data / f"cohorts/uci-heart-disease/processed.{name}.data").rename(
            columns={"column_14": "y"}
        )
        for name in ("cleveland", "switzerland", "va")
    )
    model = training.train(cleveland, TrainingPlan("y"), external=swiss)
    declined = sum(one.verdict == "declined" for one in screen(model, veterans))
    assert trial(model, veterans).validate().report.declined == declined > 40
    notes = " ".join(model.card.notes)
    assert "column_5 is always 0" in notes
    assert "too low for these patients" in notes


def test_dukes_risk_factors_keep_sex(real_data):
    cohort = prepare(ef.read_table(real_data / "cohorts/duke-acath.csv"), TrainingPlan("sigdz"), None)
    assert cohort.risk_factors == ("sex_as_coded", "age")


def test_anatomical_summaries_find_the_weak_territory_wherever_it_lies():
    table = simulate_cohort(100)[list(BLOCKS["pss"])]
    inputs = tuple(describe_input(name, table[name]) for name in table)
    fitted = Preprocessor.fit(encode(table, inputs).values, inputs, anatomy=True)
    weak = np.zeros((3, 17))
    weak[0, [2, 3, 8, 9, 14]], weak[1, 0], weak[2] = 1, 1, 1
    summaries = fitted.transform(fitted.centre + weak * fitted.scale)[:, -3:]
    np.testing.assert_allclose(summaries, [[1, 1, 1], [1, 1 / 7, 1], [1, 1, 0]], atol=1e-9)


def test_a_model_with_anatomy_is_stored_and_explained():
    table = simulate_cohort(150).rename(columns={"chd": "y"})
    model = storage.from_bytes(storage.to_bytes(train(table, anatomy=True, validation="sealed")))
    [result] = screen(model, table[:1])
    assert model.stack.preprocessor.width == 28 + 9
    assert sum(d.log_odds for d in result.drivers) == pytest.approx(
        logit(result.probability) - logit(result.baseline)
    )


def test_training_that_would_not_fit_is_refused_at_once():
    with pytest.raises(ef.InputError, match=r"needs about .* MB of memory, and the limit is 100"):
        training.train(clinic(100, 1), TrainingPlan("y"), memory_mb=100)


def test_the_command_validates_and_recalibrates(tmp_path):
    (tmp_path / "model").write_bytes(storage.to_bytes(train(clinic(200, 1))))
    clinic(200, 2).to_csv(tmp_path / "new.csv", index=False)
    command = ["validate", str(tmp_path / "new.csv"), "--model", str(tmp_path / "model"), "--outcome", "y"]
    command += ["--answer", "codes:sex=as in training"]
    assert json.loads(CliRunner().invoke(app, [*command, "--json"]).stdout)["auc"] > 0.75
    printed = CliRunner().invoke(app, [*command, "--recalibrated", str(tmp_path / "suited")]).stdout
    assert "Calibration intercept" in printed
    assert "recalibrated" in storage.from_bytes((tmp_path / "suited").read_bytes()).report.method
