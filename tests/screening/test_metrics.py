import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest, norm
from sklearn.metrics import roc_auc_score

from echofuse.domain.estimate import Estimate
from echofuse.screening.fitting.weighing import threshold_for
from echofuse.screening.model.predictors import expit
from echofuse.screening.validation import metrics
from echofuse.screening.validation.metrics import Truth
from echofuse.tables.patients.folds import assign_folds, hold_out

Y = np.tile([0.0, 1.0, 1.0], 40)
TRUTH = Truth(Y, np.arange(120))


def scores(seed):
    return expit(Y + np.random.default_rng(seed).normal(size=(1, 120)))


def test_auc_and_roc_with_ties():
    tied = scores(0).round(1)
    assert metrics.auc(tied[0], Y) == pytest.approx(roc_auc_score(Y, tied[0]))
    curve = metrics.roc_curve(tied, TRUTH)
    assert np.trapezoid(curve.sensitivity, curve.false_positive_rate) == pytest.approx(
        metrics.auc(tied[0], Y), abs=0.005
    )


def test_the_auc_interval_covers_the_true_area():
    estimates = [metrics.auc_estimate(scores(seed), TRUTH) for seed in range(600)]
    assert 0.93 <= np.mean([e.low <= norm.cdf(2**-0.5) <= e.high for e in estimates]) <= 0.975


def test_the_gain_interval_covers_zero_between_equal_models():
    gains = [metrics.auc_gain(scores(seed), scores(seed + 1000), TRUTH) for seed in range(400)]
    assert 0.92 <= np.mean([gain.low <= 0 <= gain.high for gain in gains]) <= 0.98


def test_copies_of_a_patient_do_not_narrow_the_interval():
    once = metrics.auc_estimate(scores(1), TRUTH)
    tripled = metrics.auc_estimate(np.tile(scores(1), 3), Truth(np.tile(Y, 3), np.tile(np.arange(120), 3)))
    assert (tripled.low, tripled.high) == pytest.approx((once.low, once.high), abs=0.002)


@pytest.mark.parametrize("hits", [0, 17, 120])
def test_a_rate_has_wilsons_interval(hits):
    estimate = metrics.mean_estimate((np.arange(120) < hits)[None], TRUTH)
    assert (estimate.low, estimate.high) == pytest.approx(
        tuple(binomtest(hits, 120).proportion_ci(method="wilson"))
    )


def test_predictive_values_follow_bayes_rule():
    sensitivity, specificity = Estimate(0.9, 0.8, 0.95), Estimate(0.7, 0.6, 0.8)
    positive = metrics.predictive_value(sensitivity, specificity, 0.1)
    assert positive.value == pytest.approx(0.09 / (0.09 + 0.27))
    assert 0.08 / (0.08 + 0.36) < positive.low < positive.value < positive.high < 0.095 / (0.095 + 0.18)
    assert metrics.predictive_value(specificity, sensitivity, 0.9).value == pytest.approx(0.63 / 0.64)
    assert metrics.predictive_value(Estimate(0, 0, 0.1), Estimate(1, 0.9, 1), 0.5) is None


def test_calibration_recovers_a_known_distortion():
    rng = np.random.default_rng(0)
    log_odds = rng.normal(0, 1.5, (1, 20_000))
    truth = Truth((rng.random(20_000) < expit(log_odds[0])).astype(float), np.arange(20_000))
    assert metrics.calibration(expit(2 * log_odds), truth).slope == pytest.approx(0.5, abs=0.02)
    assert metrics.calibration(expit(log_odds + 1), truth).intercept == pytest.approx(-1, abs=0.05)
    groups = metrics.calibration(expit(log_odds), truth)
    np.testing.assert_allclose(groups.observed, groups.predicted, atol=0.03)


def test_net_benefit_by_hand():
    curve = metrics.decision_curve(
        np.array([[0.1, 0.3, 0.6, 0.15]]), Truth(np.array([0.0, 0, 1, 1]), np.arange(4))
    )
    at = curve.thresholds == 0.2
    assert (curve.model[at], curve.refer_all[at]) == pytest.approx(((1 - 0.25) / 4, (2 - 0.5) / 4))


def test_the_threshold_gives_new_patients_the_stated_sensitivity():
    rng = np.random.default_rng(0)
    assert np.mean([1 - threshold_for(rng.random(39), 0.9) for _ in range(3000)]) == pytest.approx(
        0.9, abs=0.004
    )


@settings(max_examples=40, derandomize=True, deadline=None)
@given(healthy=st.integers(5, 40), diseased=st.integers(5, 40), share=st.floats(0.05, 0.5))
def test_splits_keep_patients_whole_and_both_classes_on_both_sides(healthy, diseased, share):
    rng = np.random.default_rng(0)
    patients = np.repeat(np.arange(healthy + diseased), rng.integers(1, 4, healthy + diseased))
    y = (patients >= healthy).astype(float)
    folds = assign_folds(y, patients, 5, rng)
    for held in (hold_out(y, patients, share, rng), *(folds == fold for fold in range(5))):
        assert not set(patients[held]) & set(patients[~held])
        assert set(y[held]) == set(y[~held]) == {0, 1}
