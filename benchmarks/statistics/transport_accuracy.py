"""How near the estimates of W2² come to known answers.

python -m benchmarks.statistics.transport_accuracy [part]
"""

import numpy as np

import echofuse as ef
from benchmarks.parts import Rows, run_parts
from echofuse.base.arrays import Floats
from echofuse.simulate.transport_models import CURVED_MODELS, THESIS_MODELS, MapModel
from echofuse.transport.sinkhorn import sinkhorn_divergence

MODELS = THESIS_MODELS | CURVED_MODELS
DIMENSIONS = (6, 9, 12)
EPSILONS = (0.1, 1, 10)
REPLICATES = 15
NOISE_REPLICATES = 100
INTERVALS = 200
SINKHORN = [f"Sinkhorn {epsilon:g}" for epsilon in EPSILONS]
ESTIMATORS = ["SMM", "SMM as printed", "Plain matching", *SINKHORN]
WITH_ENTROPY = [f"{name}, with entropy" for name in SINKHORN]


def deviations(model: MapModel, n: int, d: int, replicates: int, rng: np.random.Generator) -> Floats:
    """|estimate − W2²| [replicate, estimator], in the order of ESTIMATORS and then WITH_ENTROPY."""
    estimates = []
    for _ in range(replicates):
        a, b = model.sample(n, d, rng)
        fit, printed = (ef.SmoothedMongeMap(kind).fit(a, b) for kind in ("restored", "thesis"))
        values, costs = zip(*(sinkhorn_divergence(a, b, epsilon) for epsilon in EPSILONS), strict=True)
        estimates.append(
            [fit.squared_distance_, printed.squared_distance_, fit.empirical_distance_**2, *costs, *values]
        )
    return np.abs(np.array(estimates) - model.squared_distance(d))


def errors() -> Rows:
    rng = np.random.default_rng(2027)
    table = {
        name: np.array([deviations(model, 1000, d, REPLICATES, rng).mean(axis=0) for d in DIMENSIONS])
        for name, model in MODELS.items()
    }
    for label, names in (("the thesis's three", THESIS_MODELS), ("the curved five", CURVED_MODELS)):
        table[f"mean of {label}"] = np.mean([table[name] for name in names], axis=0)
    for name, by_dimension in table.items():
        ratios = ", ".join(f"{ratio:.2f}" for ratio in by_dimension[:, 0] / by_dimension[:, 2])
        yield [name, *(f"{error:.3f}" for error in by_dimension.mean(axis=0)), ratios]


def with_true_potentials(model: MapModel, a: Floats, sources_of_b: Floats) -> float:
    """The dual's value on the samples, at the true potentials: for large n, the best unbiased estimate."""
    nodes, weights = np.polynomial.legendre.leggauss(8)

    def brenier(x: Floats) -> Floats:
        return weights @ np.array([np.vecdot(model.push((1 + node) / 2 * x), x) for node in nodes]) / 2

    b = model.push(sources_of_b)
    conjugate = np.vecdot(sources_of_b, b) - brenier(sources_of_b)
    return float(np.mean(np.vecdot(a, a) - 2 * brenier(a)) + np.mean(np.vecdot(b, b) - 2 * conjugate))


def noise() -> Rows:
    rng = np.random.default_rng(2030)
    for name in ("uniform", "normal II", "radial"):
        model, estimates = MODELS[name], []
        for _ in range(NOISE_REPLICATES):
            a, sources = model.source(rng, (1000, 6)), model.source(rng, (1000, 6))
            fit = ef.SmoothedMongeMap().fit(a, model.push(sources))
            oracle = with_true_potentials(model, a, sources)
            estimates.append((fit.squared_distance_, oracle, fit.empirical_distance_**2))
        *errors, plain = np.abs(np.array(estimates) - model.squared_distance(6)).mean(axis=0)
        yield [name, *(f"{error / plain:.2f}" for error in errors)]


def coverage() -> Rows:
    rng = np.random.default_rng(2028)
    for name, n, m, d in (
        ("normal II", 500, 500, 1),
        ("normal II", 140, 360, 8),
        ("uniform", 300, 300, 6),
        ("normal I", 300, 300, 6),
        ("skewed", 300, 300, 4),
        ("radial", 300, 300, 4),
    ):
        fits = [ef.SmoothedMongeMap().fit(*MODELS[name].sample(n, d, rng, m)) for _ in range(INTERVALS)]
        truth, (lows, highs) = (
            MODELS[name].squared_distance(d) ** 0.5,
            np.transpose([f.interval() for f in fits]),
        )
        distances, reported = np.transpose([(fit.distance_, fit.standard_error_) for fit in fits])
        yield [
            name,
            f"{n} + {m}",
            d,
            f"{distances.mean() - truth:+.3f}",
            f"{distances.std(ddof=1):.3f}",
            f"{reported.mean():.3f}",
            f"{np.mean((lows <= truth) & (truth <= highs)):.1%}",
        ]


if __name__ == "__main__":
    run_parts(
        {
            errors: (
                f"Mean absolute error of W2² at n = 1,000, over d = 6, 9 and 12 and {REPLICATES} replicates",
                ["Model", *ESTIMATORS, *WITH_ENTROPY, "SMM ÷ plain at each d"],
            ),
            noise: (
                f"Error over plain matching's at d = 6, in {NOISE_REPLICATES} replicates",
                ["Model", "SMM", "Knowing the true potentials"],
            ),
            coverage: (
                f"The standard error of W2, over {INTERVALS} replicates",
                ["Model", "Rows", "d", "Bias", "True SD", "Mean standard error", "95% interval covers"],
            ),
        }
    )
