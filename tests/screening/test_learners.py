"""Each learner against scikit-learn, or against the property that defines it."""

import numpy as np
import pytest
from scipy import optimize, stats
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, DotProduct
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.naive_bayes import BernoulliNB, GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from echofuse.screening.learners import kernel, linear, networks, trees
from echofuse.screening.learners.backpropagation import in_blocks, loss_and_gradient
from echofuse.screening.learners.catalogue import LEARNERS
from echofuse.screening.learners.growing import Rules
from echofuse.screening.learners.newton import logistic_loss, newton
from echofuse.screening.learners.sample import Sample
from echofuse.screening.model.predictors import Network, expit


def draw(rows, seed, columns=5):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, columns))
    log_odds = 1.5 * x[:, 0] - x[:, 1] + 0.8 * x[:, 2] * x[:, 3] + 0.6
    return Sample(x, (rng.random(rows) < expit(log_odds)).astype(float), rng)


@pytest.fixture
def sample():
    return draw(220, 0)


NEW = draw(1000, 1)


@pytest.mark.parametrize("name", LEARNERS)
def test_every_learner_finds_the_signal_and_shares_its_score_out(name, sample):
    predictor = LEARNERS[name](sample)
    scores = predictor.score(NEW.x)
    assert roc_auc_score(NEW.y, scores) > 0.75
    if name != "k-nearest neighbours":
        shared = (predictor.slopes(NEW.x) * NEW.x).sum(axis=1)
        assert np.corrcoef(shared, scores)[0, 1] > 0.98


@pytest.mark.parametrize("name", LEARNERS)
def test_every_learner_survives_separation_copies_and_more_columns_than_rows(name):
    rng = np.random.default_rng(2)
    y = np.tile([0.0, 1.0], 6)
    x = np.column_stack([2 * y - 1, 2 * y - 1, np.zeros(12), rng.normal(size=(12, 15))])
    assert np.isfinite(LEARNERS[name](Sample(x, y, rng)).score(x)).all()


def test_logistic_regression(sample):
    oracle = LogisticRegression(alpha=1e-6, tol=1e-8).fit(sample.x, sample.y)
    np.testing.assert_allclose(
        linear.logistic(sample).score(NEW.x), oracle.decision_function(NEW.x), atol=2e-3
    )


def test_the_ridge_penalty_is_one_of_the_path_and_grows_on_noise(sample):
    fitted = linear.penalised_logistic(sample).weights
    path = [
        LogisticRegression(alpha=2.0**-k, tol=1e-8).fit(sample.x, sample.y).coef_[0] for k in range(-8, 6)
    ]
    assert min(np.abs(fitted - weights).max() for weights in path) < 2e-3
    noise = Sample(sample.x, sample.rng.permutation(sample.y), sample.rng)
    assert (
        np.abs(linear.penalised_logistic(noise).weights).sum()
        < 0.5 * np.abs(linear.logistic(noise).weights).sum()
    )


@pytest.mark.parametrize("link", [stats.norm, stats.gumbel_l])
def test_the_cumulative_model_picks_the_true_link_and_maximises_its_likelihood(link):
    rng = np.random.default_rng(3)
    x = rng.normal(size=(3000, 2))
    y = rng.random(3000) < link.cdf(x @ [1.0, -0.5])

    def deviance(beta):
        scores = x @ beta[:2] + beta[2]
        return -np.where(y, link.logcdf(scores), link.logsf(scores)).sum()

    fitted = linear.cumulative_probability(Sample(x, y.astype(float), rng))
    np.testing.assert_allclose(
        [*fitted.weights, fitted.bias], optimize.minimize(deviance, np.zeros(3)).x, atol=5e-3
    )


def test_the_cauchy_prior_tames_separation_and_spares_a_supported_effect(sample):
    separated = Sample(2 * sample.y[:20, None] - 1, sample.y[:20], sample.rng)
    assert 2 < linear.bayesian_logistic(separated).weights[0] < 0.7 * linear.logistic(separated).weights[0]
    np.testing.assert_allclose(
        linear.bayesian_logistic(sample).weights, linear.logistic(sample).weights, atol=0.07
    )


def test_linear_discriminant(sample):
    oracle = LinearDiscriminantAnalysis(solver="lsqr").fit(sample.x, sample.y)
    np.testing.assert_allclose(
        linear.discriminant(sample).score(NEW.x), oracle.decision_function(NEW.x), atol=1e-4
    )


def test_the_sparse_discriminant_drops_most_noise():
    weights = linear.sparse_discriminant(draw(300, 4, columns=60)).weights
    assert weights[0] > 0 > weights[1]
    assert np.count_nonzero(weights) < 20


def test_naive_bayes_is_gaussian_for_numbers_and_bernoulli_for_flags(sample):
    def log_odds(model, x):
        return np.diff(model.predict_joint_log_proba(x))[:, 0]

    def mixed(x):
        return np.column_stack([x[:, 1:], np.where(x[:, 0] > 0.5, 1.4, -0.6)])

    expected = log_odds(GaussianNB().fit(sample.x[:, 1:], sample.y), NEW.x[:, 1:])
    expected += log_odds(
        BernoulliNB(binarize=0.5, fit_prior=False).fit(sample.x[:, :1], sample.y), NEW.x[:, :1]
    )
    fitted = linear.naive_bayes(Sample(mixed(sample.x), sample.y, sample.rng))
    np.testing.assert_allclose(fitted.score(mixed(NEW.x)), expected, atol=1e-6)


@pytest.mark.parametrize(
    ("learner", "options"),
    [
        (kernel.radial_svm, {}),
        (kernel.class_weighted_svm, {"class_weight": "balanced"}),
        (kernel.polynomial_svm, {"kernel": "poly", "degree": 2, "coef0": 1}),
    ],
)
@pytest.mark.parametrize("rows", [220, 900])
def test_support_vector_machines_with_and_without_the_nystrom_approximation(learner, options, rows):
    sample = draw(rows, 5)
    fitted = learner(sample)
    expected = SVC(gamma=fitted.gamma, **options).fit(sample.x, sample.y).decision_function(NEW.x)
    assert np.std(fitted.score(NEW.x) - expected) < 0.05 * np.std(expected)


@pytest.mark.parametrize("shape", ["radial", "polynomial"])
def test_gaussian_processes(sample, shape):
    features = getattr(sample, shape)
    gamma = features.gamma
    covariance = (
        RBF((2 * gamma) ** -0.5)
        if shape == "radial"
        else (ConstantKernel(gamma) * DotProduct(gamma**-0.5)) ** 2
    )
    # A wide constant term stands for the free intercept.
    oracle = GaussianProcessClassifier(4 * covariance + 1e3, optimizer=None).fit(sample.x, sample.y)
    fitted = features.predictor(newton(features.features, sample.y, logistic_loss, 1 / 4))
    np.testing.assert_allclose(fitted.score(NEW.x), oracle.latent_mean_and_variance(NEW.x)[0], atol=0.02)


@pytest.mark.parametrize("offset", [0, -5])
def test_a_large_fit_that_reuses_its_hessian_reaches_the_optimum(offset):
    rng = np.random.default_rng(7)
    x = rng.normal(size=(2500, 150))
    y = (2 * x[:, 0] + offset > rng.logistic(size=len(x))).astype(float)
    design = Sample(x, y, rng).with_intercept
    fitted = newton(design, y, logistic_loss, 4.0, start=newton(design, y, logistic_loss, 64.0))
    expected = LogisticRegression(alpha=4.0, tol=1e-8).fit(x, y).decision_function(x)
    assert np.std(design @ fitted.coefficients - expected) < 0.01 * np.std(expected)


def test_nearest_neighbours(sample):
    fitted = kernel.nearest_neighbours(sample)
    expected = KNeighborsClassifier(fitted.k).fit(sample.x, sample.y).predict_proba(NEW.x)[:, 1]
    assert np.isclose(fitted.score(NEW.x), expected).mean() > 0.99  # near ties count as ties


def test_one_tree_is_scikit_learns(sample):
    coarse = Sample(sample.x.round(1), sample.y, sample.rng)
    # One full step of boosting on every row. From even odds, each row has a curvature of a quarter.
    tree = trees.grow(coarse, Rules(trees=1, draws=220, tries=5, min_leaf=12.0, max_depth=3, rate=1.0))
    oracle = DecisionTreeClassifier(max_depth=3, min_samples_leaf=12, random_state=0).fit(coarse.x, sample.y)
    expected = 4 * (oracle.predict_proba(coarse.x)[:, 1] - 0.5)
    np.testing.assert_allclose(tree.score(coarse.x), expected, atol=1e-12)


def test_the_forest_and_boosting_follow_scikit_learns(sample):
    forest = RandomForestClassifier(150, min_samples_leaf=2, random_state=0).fit(sample.x, sample.y)
    assert (
        np.corrcoef(trees.random_forest(sample).score(NEW.x), forest.predict_proba(NEW.x)[:, 1])[0, 1] > 0.97
    )
    boosted = GradientBoostingClassifier(
        learning_rate=0.04, subsample=0.5, min_samples_leaf=10, random_state=0
    )
    expected = boosted.fit(sample.x, sample.y).decision_function(NEW.x)
    assert np.corrcoef(trees.gradient_boosting(sample).score(NEW.x), expected)[0, 1] > 0.95


def test_the_weighted_forest_splits_on_signal_more_often_than_the_plain_one():
    wide = draw(200, 6, columns=64)
    plain, weighted = (grow(wide) for grow in (trees.random_forest, trees.weighted_subspace_forest))
    assert (weighted.column[weighted.roots] < 2).mean() > 1.5 * (plain.column[plain.roots] < 2).mean()


def test_the_network_is_as_good_as_scikit_learns_and_evaluates_alike(sample):
    oracle = MLPClassifier((5,), activation="tanh", solver="lbfgs", alpha=3, max_iter=500, random_state=0)
    expected = oracle.fit(sample.x, sample.y).predict_proba(NEW.x)[:, 1]
    copied = Network(
        oracle.coefs_[0], oracle.intercepts_[0], oracle.coefs_[1][:, 0], oracle.intercepts_[1][0]
    )
    np.testing.assert_allclose(expit(copied.score(NEW.x)), expected, atol=1e-12)
    assert log_loss(NEW.y, expit(networks.network(sample).score(NEW.x))) < log_loss(NEW.y, expected) + 0.02


@pytest.mark.parametrize("rows", [5, 128, 300])
def test_backpropagation_gives_the_networks_loss_and_its_gradient(rows):
    sample = draw(rows, 8)
    x, start = sample.with_intercept, sample.rng.normal(size=(2, 3 * 7 + 1))

    def loss(flat):
        copies = flat.reshape(start.shape)
        layers = copies[:, :-1].reshape(2, 3, 7)
        scores = np.vecmat(layers[..., -1], np.tanh(layers[..., :-1] @ x.T)) + copies[:, -1:]
        return logistic_loss(scores, sample.y)[0].sum()

    value, gradient = loss_and_gradient(*in_blocks(x, sample.y), start, units=3)
    assert value == pytest.approx(loss(start.ravel()), rel=1e-5)
    np.testing.assert_allclose(gradient.ravel(), optimize.approx_fprime(start.ravel(), loss), atol=1e-3)


def test_the_monotone_network_is_monotone(sample):
    fitted = networks.monotone_network(sample)
    changes = np.array([fitted.score(NEW.x + step) - fitted.score(NEW.x) for step in np.eye(5)])
    assert ((changes >= -1e-12).all(axis=1) | (changes <= 1e-12).all(axis=1)).all()
    assert changes[0].mean() > 0 > changes[1].mean()
