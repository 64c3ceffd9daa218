"""Limits of agreement, intraclass correlation and kappa.

`patients` numbers each row's patient from 0, with no number left out. A patient's rows are not independent,
so intervals rest on the number of patients.
"""

import numpy as np
from scipy import stats

from echofuse.agreement.results import Limits
from echofuse.base.arrays import Floats, Ints
from echofuse.domain.estimate import Z_95, Estimate


def limits_of_agreement(differences: Floats, patients: Ints) -> Limits:
    """Bias ± 1.96 SD, where the variance is that within patients plus that between them.

    The variance is from Bland and Altman (2007), for a true value that may differ between a patient's pairs.
    The limits' intervals recover it from those of its parts (MOVER; Zou 2013).
    """
    sizes = np.bincount(patients)
    rows, count = len(differences), len(sizes)
    bias, means = float(differences.mean()), np.bincount(patients, differences) / sizes
    freedom = np.array([count - 1, max(rows - count, 1)])
    squares = np.array([sizes @ (means - bias) ** 2, np.sum((differences - means[patients]) ** 2)])
    between, within = mean_squares = squares / freedom
    size = (rows - sizes @ sizes / rows) / (count - 1)
    parts = mean_squares * [1 / size, 1 - 1 / size]
    variance = parts.sum()
    least = variance - np.linalg.norm(parts * (1 - freedom / stats.chi2.ppf(0.975, freedom)))
    most = variance + np.linalg.norm(parts * (freedom / stats.chi2.ppf(0.025, freedom) - 1))

    error = np.sqrt(max(between - within, 0) / size * (sizes @ sizes) + within * rows) / rows
    margin, sd = stats.t.ppf(0.975, count - 1) * error, np.sqrt(variance)
    inward, outward = Z_95 * np.hypot(error, np.sqrt([least, most]) - sd)
    lower, upper = bias - Z_95 * sd, bias + Z_95 * sd
    return Limits(
        bias=_estimate(bias, bias - margin, bias + margin),
        sd=float(sd),
        lower=_estimate(lower, lower - outward, lower + inward),
        upper=_estimate(upper, upper - inward, upper + outward),
    )


def intraclass_correlations(ratings: Floats, patients: Ints) -> tuple[Estimate | None, Estimate | None]:
    """ICC(2,1) and ICC(3,1) of ratings [rows, raters], after Shrout and Fleiss (1979).

    Intervals come from the F distribution or, where patients repeat, from leaving out one patient at a time.
    None where the ratings vary too little to give one.
    """
    centred = ratings - ratings.mean()
    terms = np.column_stack([np.ones(len(centred)), (centred**2).sum(1), centred.sum(1) ** 2, centred])
    with np.errstate(all="ignore"):
        values = _correlations(terms.sum(0))
        if patients.max() + 1 < len(ratings):
            by_patient = np.column_stack([np.bincount(patients, term) for term in terms.T])
            low, high = _jackknifed(values, _correlations(terms.sum(0) - by_patient))
        else:
            low, high = _f_intervals(values[0], len(ratings), ratings.shape[1], *_mean_squares(terms.sum(0)))
    absolute, consistency = (
        _estimate(*each) if np.isfinite(each).all() else None for each in zip(values, low, high, strict=True)
    )
    return absolute, consistency


def cohens_kappa(first: Ints, second: Ints, patients: Ints) -> Estimate | None:
    """Agreement beyond chance between two columns of category numbers. None if they hold one category.

    The variance sums each pair's influence by patient. With one pair each, it is the large-sample variance
    of Fleiss, Cohen and Everitt (1969).
    """
    levels = max(first.max(), second.max()) + 1
    by_first, by_second = (np.bincount(each, minlength=levels) / len(first) for each in (first, second))
    same = first == second
    observed, chance = same.mean(), by_first @ by_second
    if chance == 1:
        return None
    kappa = (observed - chance) / (1 - chance)
    influence = same - observed - (1 - kappa) * (by_second[first] + by_first[second] - 2 * chance)
    margin = Z_95 * np.linalg.norm(np.bincount(patients, influence)) / (len(first) * (1 - chance))
    return _estimate(kappa, max(kappa - margin, -1), min(kappa + margin, 1))


def _mean_squares(sums: Floats) -> tuple[Floats, Floats, Floats]:
    """Of rows, raters and error, from the last axis: count, sum of squares, of squared row sums, by rater."""
    rows, squares, row_squares, by_rater = sums[..., 0], sums[..., 1], sums[..., 2], sums[..., 3:]
    raters = by_rater.shape[-1]
    grand = by_rater.sum(-1) ** 2 / (rows * raters)
    of_rows, of_raters = row_squares / raters - grand, (by_rater**2).sum(-1) / rows - grand
    # Kept above zero, so that perfect agreement has an F ratio.
    of_error = np.maximum(squares - grand - of_rows - of_raters, 1e-12 * squares)
    return of_rows / (rows - 1), of_raters / (raters - 1), of_error / ((rows - 1) * (raters - 1))


def _correlations(sums: Floats) -> Floats:
    of_rows, of_raters, of_error = _mean_squares(sums)
    rows, raters = sums[..., 0], sums.shape[-1] - 3
    spread = of_rows + (raters - 1) * of_error
    return (of_rows - of_error) / np.array([spread + raters * (of_raters - of_error) / rows, spread])


def _f_intervals(
    absolute: float, n: int, k: int, of_rows: Floats, of_raters: Floats, of_error: Floats
) -> tuple[Floats, Floats]:
    a, b = k * absolute * of_raters, (n * (1 + (k - 1) * absolute) - k * absolute) * of_error
    satterthwaite = (a + b) ** 2 / (a**2 / (k - 1) + b**2 / ((n - 1) * (k - 1)))
    rows = of_rows / stats.f.ppf([[0.975], [0.025]], n - 1, [satterthwaite, (n - 1) * (k - 1)])
    low, high = (rows - of_error) / (rows + (k - 1) * of_error + [k * (of_raters - of_error) / n, 0])
    return low, high


def _jackknifed(values: Floats, without_each: Floats) -> tuple[Floats, Floats]:
    count = without_each.shape[1]
    margin = stats.t.ppf(0.975, count - 1) * np.sqrt((count - 1) * np.arctanh(without_each).var(1))
    return np.tanh(np.arctanh(values) - margin), np.tanh(np.arctanh(values) + margin)


def _estimate(*numbers: float) -> Estimate:
    return Estimate(*map(float, numbers))
