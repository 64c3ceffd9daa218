import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.decomposition import PCA
from sklearn.metrics import roc_auc_score

from echofuse import read_table
from echofuse.domain.features import BLOCKS
from echofuse.screening.cohort import analyse_cohort
from echofuse.screening.cohort.differences import adjust, hotelling_p_value
from echofuse.screening.cohort.strata import RankSum, Strata
from echofuse.simulate.cohort import simulate_cohort

COHORT = simulate_cohort()


@pytest.fixture(scope="module")
def analysis():
    return analyse_cohort(COHORT, "CHD")


@pytest.fixture(scope="module")
def narrow():
    """Each kind of column, and enough measurements to tell patients apart; and its Table 1."""
    table = COHORT.filter(regex="^(patient_id|centre|chd|age|sex|glps_.*|pss_[1-6])$")
    return table, analyse_cohort(table, "chd").features


def test_the_simulated_cohort_is_as_hard_as_the_published_one():
    cohort = simulate_cohort(8000, random_state=1)
    assert roc_auc_score(cohort.chd == "yes", cohort.glps_mid) == pytest.approx(0.73, abs=0.02)


def test_every_feature_and_each_block_of_table_4_1_is_tested(analysis):
    tests = {test.name: test for test in analysis.features}
    assert (len(tests), len(analysis.blocks), analysis.simulated) == (72, 7, True)
    pooled = analyse_cohort(COHORT[["glps_mid", "chd"]], "chd").features[0]
    assert pooled.auc == pytest.approx(roc_auc_score(COHORT.chd == "yes", COHORT.glps_mid))
    assert tests["glps_mid"].adjusted_p_value < 1e-6
    assert tests["sex"].diseased.mean == pytest.approx(COHORT.sex[COHORT.chd == "yes"].mean())
    assert [tests[name].test for name in ("age", "sex", "centre")] == ["ranks", "fisher", "chi-squared"]


def test_components_match_scikit_learn(analysis):
    scaled = stats.zscore(COHORT[list(BLOCKS["pss"])].to_numpy())
    oracle = PCA().fit(scaled)
    assert analysis.components[0].explained == pytest.approx(oracle.explained_variance_ratio_)
    correlations = np.corrcoef(scaled.T, oracle.transform(scaled)[:, 0])[-1, :-1]
    assert analysis.components[0].loadings[0] == pytest.approx(np.abs(correlations))


def test_hotelling_matches_its_textbook_form_and_ignores_a_derived_column():
    values, diseased = np.random.default_rng(0).normal(size=(50, 4)), np.arange(50) < 20
    a, b = values[diseased], values[~diseased]
    pooled, gap = (19 * np.cov(a.T) + 29 * np.cov(b.T)) / 48, a.mean(axis=0) - b.mean(axis=0)
    t_squared = 20 * 30 / 50 * gap @ np.linalg.solve(pooled, gap)
    expected = stats.f.sf(t_squared * 45 / (48 * 4), 4, 45)
    assert hotelling_p_value(values, diseased) == pytest.approx(expected)
    assert hotelling_p_value(np.c_[values, values.mean(axis=1)], diseased) == pytest.approx(expected)


def test_holm():
    assert adjust([0.04, 0.01, 0.03, 0.6], "holm") == pytest.approx([0.09, 0.04, 0.09, 0.6])


def test_shuffled_outcomes_give_no_findings():
    shuffled = COHORT.assign(chd=np.random.default_rng(0).permutation(COHORT.chd))
    tests = analyse_cohort(shuffled, "chd").features
    assert min(test.adjusted_p_value for test in tests) > 0.05


def test_skewed_features_in_groups_of_10_and_200_seldom_give_a_finding():
    rng, findings = np.random.default_rng(0), 0
    for _ in range(30):
        table = pd.DataFrame(rng.lognormal(size=(210, 5))).add_prefix("x").assign(y=np.arange(210) < 10)
        findings += min(test.adjusted_p_value for test in analyse_cohort(table, "y").features) <= 0.05
    assert findings <= 3


def test_a_patient_counts_once(narrow):
    table, features = narrow
    doubled = analyse_cohort(pd.concat([table, table], ignore_index=True), "chd")
    assert doubled.features == features
    assert "424 later rows" in doubled.notes[0]


def test_centres_that_each_count_from_one_share_no_patients(narrow):
    table, features = narrow
    renumbered = table.assign(patient_id=table.groupby("centre").cumcount() + 1)
    assert analyse_cohort(renumbered, "chd").features == features


def test_a_patient_whose_first_visit_has_no_outcome_still_counts(narrow):
    table, features = narrow
    visits = pd.concat([table.assign(chd=None), table], ignore_index=True)
    assert analyse_cohort(visits, "chd").features == features


def test_a_cohort_without_strain(real_data):
    result = analyse_cohort(read_table(real_data / "cohorts/z-alizadeh-sani.csv"), "Cath")
    assert (result.diseased, result.positive, result.components) == (216, "Cad", ())
    assert min(result.features, key=lambda test: test.p_value).name == "Typical Chest Pain"


def test_table_one_agrees_with_scipy_and_plain_counts():
    rng = np.random.default_rng(1)
    table = pd.DataFrame({"x": rng.lognormal(size=90), "flag": rng.random(90) < 0.3, "y": np.arange(90) < 30})
    table["rhythm"] = rng.choice(["sinus", "paced", "fibrillation"], 90)
    table.loc[[0, 1, 50], "x"] = np.nan
    x, flag, rhythm = analyse_cohort(table, "y").features
    cases, controls = (table.x[table.y == side].dropna().to_numpy() for side in (True, False))
    assert (x.diseased.missing, x.healthy.missing) == (2, 1)
    assert x.diseased.quartiles == pytest.approx(np.percentile(cases, [25, 50, 75]))
    assert x.shift.value == pytest.approx(np.median(np.subtract.outer(cases, controls)))
    oracles = stats.mannwhitneyu(cases, controls), stats.brunnermunzel(cases, controls)
    assert x.p_value == pytest.approx(max(oracle.pvalue for oracle in oracles), rel=0.05)
    ranks = RankSum.of(Strata.of(np.append(cases, controls), np.arange(87) < 28, np.zeros(87, int)))
    assert abs(ranks.auc - 0.5) / ranks.own_error == pytest.approx(abs(oracles[1].statistic))
    welch = analyse_cohort(table, "y", numeric_test="welch").features[0]
    assert welch.p_value == pytest.approx(stats.ttest_ind(cases, controls, equal_var=False).pvalue)
    assert flag.p_value == pytest.approx(stats.fisher_exact(pd.crosstab(table.flag, table.y)).pvalue)
    crossed = pd.crosstab(table.rhythm, table.y)
    assert [[each.healthy, each.diseased] for each in rhythm.categories] == crossed.to_numpy().tolist()
    assert stats.chi2.isf(rhythm.p_value, 2) == pytest.approx(
        stats.chi2_contingency(crossed).statistic * 89 / 90
    )


def test_features_that_only_mark_the_centre_are_no_finding():
    rng = np.random.default_rng(2)
    north = rng.random(400) < 0.5
    table = pd.DataFrame(
        {"site": north * 1, "x": rng.normal(3 * north), "flag": rng.random(400) < 0.1 + 0.8 * north}
    )
    table["word"] = np.where(table.flag, "a", rng.choice(["b", "c"], 400))
    result = analyse_cohort(table.assign(y=rng.random(400) < 0.2 + 0.6 * north), "y")
    site, *others = result.features
    assert site.p_value < 1e-10 < 0.05 < min(test.adjusted_p_value for test in others)
    assert others[0].auc_interval[0] < 0.5 < others[0].auc_interval[1]
    assert {own.centre for own in others[0].centres} == {"0", "1"}
