import tracemalloc
from functools import cache

import numpy as np
import pytest

import echofuse as ef
from echofuse.fusion.subspaces import subspace_error
from echofuse.simulate.multi_index import simulate_centres


@cache
def mixed():
    data = simulate_centres(["product", "ratio"], rows=300)
    return data, ef.FeatureSpaceFusion(2).fit(data.x, data.y, data.centres)


def test_fusion_beats_each_centre_and_pooling_under_mixed_links():
    errors = []
    for seed in range(4):
        data = simulate_centres(["product", "ratio"], random_state=seed)
        first = data.centres == 0
        fits = (
            (data.x, data.y, data.centres),
            (data.x, data.y),
            (data.x[first], data.y[first]),
            (data.x[~first], data.y[~first]),
        )
        errors.append([subspace_error(ef.FeatureSpaceFusion(2).fit(*fit).basis_, data.basis) for fit in fits])
    fused, pooled, *alone = np.mean(errors, axis=0)
    assert max(alone) < 0.156
    assert fused < 0.8 * min(alone)
    assert fused < 0.5 * pooled


def test_a_centre_that_knows_nothing_does_little_harm():
    data, model = mixed()
    rng = np.random.default_rng(1)
    x, y = np.vstack([data.x, rng.normal(size=(600, 10))]), np.append(data.y, rng.normal(size=600))
    with_noise = ef.FeatureSpaceFusion(2).fit(x, y, np.append(data.centres, [2] * 600))
    assert subspace_error(with_noise.basis_, model.basis_) < 0.05


def test_a_centres_own_basis_is_the_one_that_it_finds_alone():
    data, model = mixed()
    alone = ef.FeatureSpaceFusion(2).fit(data.x[data.centres == 1], data.y[data.centres == 1])
    assert subspace_error(model.own_bases_[1], alone.basis_) < 1e-4


def test_a_linear_link_gives_the_least_squares_direction():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 5)) @ rng.normal(size=(5, 5))
    y = x @ [1, -2, 0, 0.5, 1] + 0.3 * rng.normal(size=400)
    slopes = np.linalg.lstsq(x - x.mean(axis=0), y)[0]
    assert subspace_error(ef.FeatureSpaceFusion(1).fit(x, y).basis_, slopes[:, None]) < 0.02


def test_the_basis_is_in_the_columns_own_units():
    data, model = mixed()
    units = 10.0 ** np.array([-3, 4, 0, 1, 2, -1, 0, 3, -2, 1])
    y = np.where(data.centres == 0, 1000 * data.y + 7, data.y)
    rescaled = ef.FeatureSpaceFusion(2).fit(data.x * units + 50, y, data.centres)
    np.testing.assert_allclose(rescaled.basis_.T @ rescaled.basis_, np.eye(2), atol=1e-12)
    assert subspace_error(rescaled.basis_ * units[:, None], model.basis_) < 1e-3
    np.testing.assert_allclose(
        rescaled.predict(data.x[:50] * units + 50, 1), model.predict(data.x[:50], 1), atol=1e-2
    )
    np.testing.assert_allclose(model.transform(data.x), data.x @ model.basis_)


@pytest.mark.parametrize("rule", ["eigenvector", "average"])
@pytest.mark.parametrize("connections", [["AB", "BC", "CD"], ["AB", "AC", "AD"]])
def test_every_connected_graph_and_rule_reaches_the_same_space(rule, connections):
    data = simulate_centres(["product"] * 4, rows=100)
    centres = np.repeat(list("ABCD"), [160, 60, 80, 100])
    complete = ef.FeatureSpaceFusion(2).fit(data.x, data.y, centres)
    model = ef.FeatureSpaceFusion(2, rule=rule, connections=connections).fit(data.x, data.y, centres)
    assert subspace_error(model.basis_, complete.basis_) < 0.02


@pytest.mark.parametrize(("links", "expected"), [(["product", "ratio"], 2), (["four", "four"], 4)])
def test_shared_cross_validation_finds_the_dimension(links, expected):
    data = simulate_centres(links, rows=300)
    model = ef.FeatureSpaceFusion().fit(data.x, data.y, data.centres)
    assert (model.n_directions_, model.basis_.shape, list(model.scores_)) == (
        expected,
        (10, expected),
        [1, 2, 3, 4],
    )


def test_each_centre_predicts_by_its_own_link():
    model, new = mixed()[1], simulate_centres(["product", "ratio"], random_state=9)
    own, swapped = (
        (model.predict(new.x, centres) - new.y) ** 2 for centres in (new.centres, 1 - new.centres)
    )
    assert own[new.centres == 1].mean() < 0.35  # the noise alone is 0.25
    assert swapped.mean() > 5 * own.mean()
    far = model.predict(np.full((1, 10), 1e30), 0)
    assert mixed()[0].y.min() <= far[0] <= mixed()[0].y.max()


def test_a_small_new_centre_gains_from_the_fused_basis():
    data = mixed()[0]
    model = ef.FeatureSpaceFusion(2).fit(data.x, data.y, data.centres)
    basis, new = model.basis_.copy(), simulate_centres(["ratio"], rows=540, random_state=5)
    borrowed = model.transfer(new.x[:40], new.y[:40], "new").predict(new.x[40:], "new")
    alone = ef.FeatureSpaceFusion(2).fit(new.x[:40], new.y[:40]).predict(new.x[40:])
    assert np.mean((borrowed - new.y[40:]) ** 2) < 0.8 * np.mean((alone - new.y[40:]) ** 2)
    assert (model.basis_ == basis).all()
    with pytest.raises(ef.InputError, match="already has a link"):
        model.transfer(new.x, new.y, "new")
    with pytest.raises(ef.InputError, match="too few rows: 5"):
        model.transfer(new.x[:5], new.y[:5], "tiny")


def test_constant_repeated_and_unmeasured_columns_do_no_harm():
    data, model = mixed()
    only_at_first = np.where(data.centres == 0, np.random.default_rng(3).normal(size=600), 0.1)
    x = np.column_stack([data.x, np.full(600, 0.1), data.x[:, 0], only_at_first])
    wider = ef.FeatureSpaceFusion(2).fit(x, data.y, data.centres)
    assert np.abs(wider.basis_[10]).max() < 1e-6
    assert np.corrcoef(wider.predict(x, data.centres), model.predict(data.x, data.centres))[0, 1] > 0.995


def test_memory_holds_no_array_of_row_pairs():
    data = simulate_centres(["product"], rows=8000)
    tracemalloc.start()
    ef.FeatureSpaceFusion(1).fit(data.x, data.y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8000**2 * 8 / 10


@pytest.mark.parametrize(
    ("options", "change", "message"),
    [
        ({}, {"centres": [0] * 595 + ["Small"] * 5}, "Centre Small has too few rows: 5"),
        (
            {"connections": [(0, 1), (2, 3)]},
            {"centres": np.arange(600) % 4},
            "disconnected.*centre 0 to centre 2",
        ),
        ({"connections": [(0, 7)]}, {}, "not a pair of centres"),
        ({"rule": "median"}, {}, "weight rule"),
        ({"n_directions": 10}, {}, "from 1 to 8"),
        ({}, {"y": np.ones(600)}, "same outcome"),
        ({}, {"y": np.ones(7)}, "one outcome for each row"),
        ({}, {"x": np.full((600, 10), np.nan)}, "missing or infinite"),
        ({}, {"x": np.ones((600, 1))}, "from 2 to 100 predictors"),
        ({}, {"centres": [None] * 600}, "needs one centre"),
    ],
)
def test_bad_input_names_its_cause(options, change, message):
    data = mixed()[0]
    with pytest.raises(ef.InputError, match=message):
        ef.FeatureSpaceFusion(**options).fit(**{"x": data.x, "y": data.y, "centres": data.centres, **change})


@pytest.mark.parametrize(
    ("columns", "centres", "message"),
    [(10, None, "say which centre"), (10, "other", "no link"), (9, 0, "10 columns")],
)
def test_bad_predictions_name_their_cause(columns, centres, message):
    with pytest.raises(ef.InputError, match=message):
        mixed()[1].predict(np.zeros((3, columns)), centres)
