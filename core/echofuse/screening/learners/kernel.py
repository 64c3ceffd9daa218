"""Support vector machines, Gaussian processes and nearest neighbours."""

import numpy as np

from echofuse.base.arrays import Floats
from echofuse.base.distances import squared_distances
from echofuse.screening.learners.newton import best_evidence, hinge_loss, newton
from echofuse.screening.learners.sample import KernelFeatures, Sample
from echofuse.screening.model.predictors import Kernel, Neighbours

MAX_NEIGHBOUR_ROWS = 4000
_ROW_BITS = (1 << MAX_NEIGHBOUR_ROWS.bit_length()) - 1

# One over the prior variance of the latent log-odds.
_PROCESS_PENALTIES = (1.0, 1 / 4, 1 / 16, 1 / 64)


def radial_svm(sample: Sample) -> Kernel:
    return _svm(sample.radial, sample.y, cost=1.0)


def polynomial_svm(sample: Sample) -> Kernel:
    return _svm(sample.polynomial, sample.y, cost=1.0)


def class_weighted_svm(sample: Sample) -> Kernel:
    """The radial machine, with costs that give both classes the same total weight."""
    prevalence = sample.y.mean()
    return _svm(sample.radial, sample.y, cost=0.5 / np.where(sample.y, prevalence, 1 - prevalence))


def radial_process(sample: Sample) -> Kernel:
    return _process(sample.radial, sample.y)


def polynomial_process(sample: Sample) -> Kernel:
    return _process(sample.polynomial, sample.y)


def nearest_neighbours(sample: Sample) -> Neighbours:
    """k is the one with the lowest leave-one-out Brier score."""
    kept = sample.some_rows(MAX_NEIGHBOUR_ROWS)
    rows, diseased = sample.x[kept], sample.y[kept]
    distances = squared_distances(rows[:400], rows)
    np.fill_diagonal(distances, np.inf)
    most = min(len(rows) // 3, 150)
    # With each row's number in its distance's last bits, a plain sort does for the slower indirect one.
    keys = distances.view(np.int64)
    keys &= ~_ROW_BITS
    keys |= np.arange(len(rows))
    keys.partition(most, axis=1)
    nearest = np.sort(keys[:, :most], axis=1) & _ROW_BITS
    shares = diseased[nearest].cumsum(axis=1) / np.arange(1, most + 1)
    errors = ((shares - diseased[:400, None]) ** 2).mean(axis=0)
    return Neighbours(rows, diseased, int(errors.argmin()) + 1)


def _process(kernel: KernelFeatures, y: Floats) -> Kernel:
    """The Laplace posterior mean of a logistic Gaussian process, at the amplitude with the most evidence."""
    return kernel.predictor(best_evidence(kernel.features, y, _PROCESS_PENALTIES, kernel.start(0.25)))


def _svm(kernel: KernelFeatures, y: Floats, cost: Floats | float) -> Kernel:
    # A wide corner first: from its optimum few rows change sides of the narrow one.
    rough = newton(kernel.features, y, hinge_loss(cost, width=0.6), 1.0, start=kernel.start(0.5))
    return kernel.predictor(newton(kernel.features, y, hinge_loss(cost), 1.0, start=rough))
