import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.optimize import linear_sum_assignment, linprog
from scipy.sparse import eye, kron, vstack
from scipy.spatial.distance import cdist

import echofuse as ef
from echofuse.base.errors import SolverError
from echofuse.transport import auction, simplex
from echofuse.transport.coupling import mutual_images, optimal_coupling

CLOUDS = {
    "normal": lambda rng, n, d: rng.normal(size=(n, d)),
    "heavy tails": lambda rng, n, d: rng.standard_cauchy((n, d)),
    "clusters": lambda rng, n, d: rng.normal(rng.normal(0, 9, (4, d))[rng.integers(4, size=n)], 0.1),
    "ties": lambda rng, n, d: rng.integers(0, 30, (n, d)).astype(float),
    "copies": lambda rng, n, d: rng.integers(0, 2, (n, d)).astype(float),
    "a third at zero": lambda rng, n, d: rng.normal(size=(n, d)) * (rng.random((n, 1)) < 0.67),
    "constant column": lambda rng, n, d: np.c_[rng.normal(size=(n, d - 1)), np.full(n, rng.normal())],
    "wild scales": lambda rng, n, d: rng.normal(size=(n, d)) * np.logspace(-6, 6, d),
    "tiny": lambda rng, n, d: rng.normal(size=(n, d)) * 1e-100,
    "far from the origin": lambda rng, n, d: rng.normal(1e9, 1, (n, d)),
    "periodic order": lambda rng, n, d: rng.normal(np.arange(n)[:, None] % 32, 0.01, (n, d)),
}


def assert_optimal(coupling, a, b, a_weights, b_weights):
    """A feasible plan and feasible potentials with the same value are both optimal."""
    costs = cdist(a, b, "sqeuclidean")
    np.testing.assert_allclose(np.bincount(coupling.rows, coupling.mass, len(a)), a_weights, atol=1e-12)
    np.testing.assert_allclose(np.bincount(coupling.columns, coupling.mass, len(b)), b_weights, atol=1e-12)
    assert coupling.mass.min() > 0
    assert coupling.cost == pytest.approx(
        coupling.mass @ costs[coupling.rows, coupling.columns], rel=1e-9, abs=0
    )
    slack = costs - coupling.a_potential[:, None] - coupling.b_potential
    tolerance = 1e-6 * coupling.cost + 1e-13 * costs.max()
    assert np.nanmin(slack) >= -tolerance
    assert np.abs(slack[coupling.rows, coupling.columns]).max() <= tolerance


def assert_cheapest_matching(a, b):
    matching = ef.optimal_matching(a, b)
    costs = cdist(a, b, "sqeuclidean")
    assert sorted(matching) == list(range(len(a)))
    best = costs[linear_sum_assignment(costs)].sum()
    assert costs[np.arange(len(a)), matching].sum() == pytest.approx(best, rel=1e-9, abs=0)


@pytest.mark.parametrize("cloud", CLOUDS)
@pytest.mark.parametrize(("n", "d"), [(1, 2), (2, 3), (13, 2), (100, 1), (300, 2), (200, 7)])
def test_matching_reaches_scipys_optimum(cloud, n, d):
    rng = np.random.default_rng(n)
    assert_cheapest_matching(CLOUDS[cloud](rng, n, d), CLOUDS[cloud](rng, n, d))


@pytest.mark.parametrize("cloud", CLOUDS)
@pytest.mark.parametrize(("m", "stretch"), [(120, 1), (120, 30), (75, 1)])
def test_the_shortcut_for_shuffles_is_exact_even_where_samples_are_unalike(cloud, m, stretch):
    rng = np.random.default_rng(m)
    a, b = CLOUDS[cloud](rng, 120, 5), stretch * CLOUDS[cloud](rng, m, 5)
    a, b = a - a.mean(axis=0), b - b.mean(axis=0)
    there, back = mutual_images(a, b)
    overlap = np.vdot(a, optimal_coupling(a, b).project(b)) / len(a)
    assert [np.vdot(a, there) / len(a), np.vdot(b, back) / m] == pytest.approx([overlap] * 2, rel=1e-9, abs=0)


@pytest.mark.parametrize("cloud", CLOUDS)
@pytest.mark.parametrize(("n", "m", "d"), [(1, 5, 2), (40, 25, 1), (90, 90, 3), (70, 180, 8), (400, 330, 2)])
@pytest.mark.parametrize("weighted", [False, True])
def test_couplings_carry_a_certificate(cloud, n, m, d, weighted):
    rng = np.random.default_rng(m)
    a, b = CLOUDS[cloud](rng, n, d), CLOUDS[cloud](rng, m, d)
    weights = [rng.dirichlet(np.ones(k)) if weighted else np.full(k, 1 / k) for k in (n, m)]
    assert_optimal(optimal_coupling(a, b, *(weights if weighted else ())), a, b, *weights)


@pytest.mark.parametrize("cloud", CLOUDS)
@pytest.mark.parametrize(("n", "m"), [(60, 90), (90, 60)])
def test_a_guess_however_poor_leaves_the_plan_optimal(cloud, n, m):
    rng = np.random.default_rng(n)
    a, other, b = (CLOUDS[cloud](rng, size, 3) for size in (n, n, m))
    for guess in (optimal_coupling(other, b).b_potential, rng.normal(0, 1e3, m)):
        assert_optimal(optimal_coupling(a, b, guess=guess), a, b, np.full(n, 1 / n), np.full(m, 1 / m))
    with pytest.raises(ef.InputError, match="finite potential for each"):
        optimal_coupling(a, b, guess=np.full(m, np.nan))


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.data(), st.integers(1, 20), st.integers(1, 20), st.integers(1, 3))
def test_any_small_grid_problem_is_solved(data, n, m, d):
    a, b = (data.draw(arrays(np.int8, (k, d), elements=st.integers(-4, 4))).astype(float) for k in (n, m))
    assert_optimal(optimal_coupling(a, b), a, b, np.full(n, 1 / n), np.full(m, 1 / m))
    assert_cheapest_matching(a[: min(n, m)], b[: min(n, m)])


def test_weighted_cost_equals_the_linear_programme():
    rng = np.random.default_rng(0)
    a, b, u, v = rng.normal(size=(12, 3)), rng.normal(size=(9, 3)), rng.random(12), rng.random(9)
    a[3], u[3], v[0] = 1e3, 0, 0
    margins = vstack([kron(eye(12), np.ones(9)), kron(np.ones(12), eye(9))])
    best = linprog(cdist(a, b, "sqeuclidean").ravel(), A_eq=margins, b_eq=np.r_[u / u.sum(), v / v.sum()])
    coupling = optimal_coupling(a, b, u, v)
    assert coupling.cost == pytest.approx(best.fun, rel=1e-8)
    assert np.isnan(coupling.project(b)).any(axis=1).tolist() == (u == 0).tolist()


def test_small_columns_decide_when_the_large_one_ties():
    rng = np.random.default_rng(1)
    a, b = (np.c_[np.arange(200) % 2 * 1e6, rng.normal(0, 1e-3, (200, 2))] for _ in range(2))
    assert_cheapest_matching(a, b)


def test_one_wild_value_does_not_blur_the_other_matches():
    a, b = np.random.default_rng(2).normal(size=(2, 200, 3))
    a[0, 0] = 1e9
    matching = ef.optimal_matching(a, b)
    costs = cdist(a[1:], b[matching[1:]], "sqeuclidean")
    assert np.trace(costs) == pytest.approx(costs[linear_sum_assignment(costs)].sum(), rel=1e-6)


def test_projection_averages_where_a_point_goes():
    b = np.array([[0.0], [2.0], [10.0], [14.0]])
    coupling = optimal_coupling([[9.0], [1.0]], b)
    assert coupling.project(b).tolist() == [[12.0], [1.0]]
    assert coupling.reversed().project(np.array([[9.0], [1.0]])).ravel().tolist() == [1, 1, 9, 9]


def test_solvers_that_fail_raise(monkeypatch):
    a, b = np.random.default_rng(3).normal(size=(2, 200, 2))
    monkeypatch.setattr(simplex, "_MAX_ROUNDS", 1)
    with pytest.raises(SolverError, match="did not reach the optimum"):
        optimal_coupling(a, b[:150] ** 3)
    monkeypatch.setattr(auction, "_augment", lambda *state: np.full(200, -1))
    with pytest.raises(SolverError, match="unmatched"):
        ef.optimal_matching(a, b)


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        ([], [], "empty"),
        ([[1, 2]], [[1, 2, 3]], "3 columns, where 2"),
        ([1, np.nan], [1, 2], "missing or infinite"),
        ([1, 2], [1, 2, 3], "equal size"),
        (["a", "b"], [1, 2], "real numbers"),
        ([1j, 2], [1, 2], "real numbers"),
        ([[1, 2], [3]], [1, 2], "rectangular"),
        ([1e200, 2], [1, 2], "rescale"),
        (np.zeros((2, 2, 2)), [1, 2], "one row a point"),
        (np.zeros(200_001), [1, 2], "over the limit"),
    ],
)
def test_bad_samples_are_refused(a, b, message):
    with pytest.raises(ef.InputError, match=message):
        ef.optimal_matching(a, b)


@pytest.mark.parametrize("weights", [[1], [1, -1], [0, 0], [1, np.nan]])
def test_bad_weights_are_refused(weights):
    with pytest.raises(ef.InputError, match="first sample's weights"):
        optimal_coupling([1, 2], [3, 4], weights)
