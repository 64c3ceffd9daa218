from functools import partial

import numpy as np
import pytest
from scipy.linalg import subspace_angles
from sklearn.preprocessing import PolynomialFeatures

from echofuse.fusion import mave
from echofuse.fusion.centre import Centre
from echofuse.fusion.kernels import Problem, fit_points
from echofuse.fusion.network import connect
from echofuse.fusion.polynomials import polynomial
from echofuse.fusion.protocol import first_round, next_round, reopened
from echofuse.fusion.smoothing import Smoother, cross_validate, rule_of_thumb
from echofuse.fusion.subspaces import mean_space, orthonormal, subspace_error
from echofuse.simulate.multi_index import simulate_centres


def line(angle):
    return np.array([[np.cos(angle)], [np.sin(angle)]])


@pytest.mark.parametrize("seed", range(5))
def test_subspace_error_is_the_norm_of_the_principal_sines(seed):
    rng = np.random.default_rng(seed)
    first, second = rng.normal(size=(7, 3)), rng.normal(size=(7, 2 + seed))
    assert subspace_error(first, second) == pytest.approx(
        np.linalg.norm(np.sin(subspace_angles(first, second))), abs=1e-7
    )


@pytest.mark.parametrize("rule", ["eigenvector", "average"])
def test_fusing_ignores_signs_and_rotation(rule):
    rng = np.random.default_rng(0)
    bases = orthonormal(np.eye(6, 3) + 0.2 * rng.normal(size=(4, 6, 3)))
    turned, weights = bases @ orthonormal(rng.normal(size=(4, 3, 3))), rng.dirichlet(np.ones(4))
    assert subspace_error(mean_space(turned, weights, rule), mean_space(bases, weights, rule)) < 1e-10


def test_each_rule_has_its_closed_form_in_the_plane():
    bases, weights = np.stack([line(0), -line(1)]), np.array([0.75, 0.25])
    averaged = 0.75 * line(0) + 0.25 * line(1)
    leading = line(np.angle(0.75 + 0.25 * np.exp(2j)) / 2)
    assert subspace_error(mean_space(bases, weights, "average"), averaged) < 1e-10
    assert subspace_error(mean_space(bases, weights, "eigenvector"), leading) < 1e-10


def test_a_hub_counts_for_no_more_than_its_rows():
    angles, weights = np.array([0.1, -0.05, 0.0, -0.1]), np.array([0.1, 0.2, 0.3, 0.4])
    fused = connect(range(4), [(0, 1), (0, 2), (0, 3)], "average").fuse(
        np.stack([line(a) for a in angles]), weights
    )
    assert subspace_error(fused, line(weights @ angles)) < 1e-3


@pytest.mark.parametrize("curved", [False, True])
def test_the_smoother_is_weighted_least_squares_without_the_row_left_out(curved):
    rng = np.random.default_rng(0)
    z = rng.normal(size=(3000, 2))
    y = np.sin(2 * z[:, 0]) + z[:, 1] ** 2
    rows = np.flatnonzero(np.abs(z).max(axis=1) < 1)[:70]
    y[rows[-1]] = 100
    smoother = Smoother(0.5, curved)
    predictions = smoother.predict(z, y, z[rows], leave_out=rows)

    offsets = z - z[rows[-1]]
    roots = np.exp(-(offsets**2).sum(axis=1) / (4 * 0.5**2))
    roots[rows[-1]] = 0
    terms = PolynomialFeatures(1 + curved).fit_transform(offsets)
    expected = np.linalg.lstsq(terms * roots[:, None], y * roots)[0][0]
    assert predictions[-1] == pytest.approx(expected, abs=2e-3)


@pytest.mark.parametrize("precision", [np.float32, np.float64])
def test_the_kernel_solves_each_points_weighted_and_penalised_equations(precision):
    rng = np.random.default_rng(0)
    shape, z, y = polynomial(2, 2), rng.normal(size=(1500, 2)).astype(np.float32), rng.normal(size=1500)
    terms, rows, weights = shape.terms(z.astype(float)), np.arange(7), np.empty((7, 1500), np.float32)
    summands = np.vstack([shape.monomials(z.astype(float), 4), terms * y], dtype=precision)
    problem = Problem(z.T.copy(), summands, shape.products, shape.steepness)
    coefficients = fit_points(problem, z[rows], terms[:, rows], rows, weights)

    squares = ((z[rows, None] - z) ** 2).sum(axis=2)
    squares[rows, rows] = np.inf
    np.testing.assert_allclose(weights, np.exp((squares.min(axis=1)[:, None] - squares).clip(-40)), rtol=2e-5)
    for row in rows:
        gram = terms * weights[row] @ terms.T + shape.steepness @ terms[:, row]
        np.testing.assert_allclose(
            coefficients[:, row], np.linalg.solve(gram, terms * weights[row] @ y), atol=1e-4
        )


@pytest.mark.parametrize("near", [None, Smoother(3.0, curved=True)])
@pytest.mark.parametrize(("frequency", "noise"), [(0, 1), (1, 0.5), (2, 0.1), (6, 0.3)])
def test_walking_downhill_finds_as_good_a_smoother_as_trying_all(frequency, noise, near):
    rng = np.random.default_rng(frequency)
    z = rng.normal(size=(300, 2))
    y = 1e40 * (np.cos(frequency * z[:, 0]) + 0.3 * z[:, 1] + rng.normal(0, noise, 300))
    widths = rule_of_thumb(300, 2) * 1.5 ** np.arange(-1, 7)
    every = [*map(Smoother, widths), *(Smoother(width, curved=True) for width in widths[2:])]
    assert cross_validate(z, y, near=near)[1] <= 1.01 * min(each.error(z, y) for each in every)


@pytest.mark.parametrize(("q", "degree"), [(1, 1), (3, 1), (1, 2), (4, 2)])
def test_a_polynomials_tables_agree_with_its_terms(q, degree):
    shape, z = polynomial(q, degree), np.random.default_rng(0).normal(size=(5, q))
    terms = shape.terms(z)
    gradients = np.array([shape.terms(z + step) - shape.terms(z - step) for step in np.eye(q)]) / 2
    np.testing.assert_allclose(terms.T, PolynomialFeatures(degree).fit_transform(z))
    np.testing.assert_allclose(shape.monomials(z, 2 * degree)[shape.products], terms[:, None] * terms)
    np.testing.assert_allclose(shape.gradients(terms, np.eye(q)), gradients, atol=1e-12)
    np.testing.assert_allclose(
        shape.steepness @ terms, np.einsum("asn,atn->stn", gradients, gradients), atol=1e-12
    )


def test_rounds_settle_where_the_summed_normal_equations_do():
    data = simulate_centres(["product", "ratio"], rows=300)
    parts = [(data.x[data.centres == centre], data.y[data.centres == centre]) for centre in (0, 1)]
    centres, current = [Centre(x, y, np.ones(10)) for x, y in parts], first_round(10, 2)
    while current.stage != "finished":
        current = next_round(
            current, [centre.report(current) for centre in centres], connect("AB", None, "average").fuse
        )

    fused, standard = current.bases[2], [(x - x.mean(axis=0), (y - y.mean()) / y.std()) for x, y in parts]
    first, second = (
        mave.normal_equations(x, y, fused, mave.tune(x, y, fused).for_directions) for x, y in standard
    )
    summed = mave.NormalEquations(
        first.complement, first.information + second.information, first.score + second.score
    )
    assert np.linalg.norm(summed.solve(0)) < 0.015
    assert min(np.linalg.norm(own.solve(0)) for own in (first, second)) > 0.05


def test_a_centre_that_comes_back_in_the_closing_round_is_heard():
    data = simulate_centres(["product"] * 3, rows=150)
    centres = [Centre(data.x[data.centres == k], data.y[data.centres == k], np.ones(10)) for k in range(3)]
    current, fuse = first_round(10, 2), partial(mean_space, rule="eigenvector")
    while current.stage != "closing":
        current = next_round(current, [centre.report(current) for centre in centres[:2]], fuse)
    after = next_round(reopened(current), [centre.report(current) for centre in centres], fuse)
    assert after.stage == "refining"
