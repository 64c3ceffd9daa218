"""The terms of a plane or a quadratic, and the tables that let a matrix product do their algebra."""

from functools import cache
from itertools import combinations_with_replacement

import numpy as np

from echofuse.base.arrays import Floats


class Polynomial:
    """Its `size` terms are 1, each zₐ and, at degree 2, each zₐz_b.

    Attributes:
        products: [term, term], which of the `monomials` is the product of two terms.
        pairs, pair_numbers: the distinct pairs of terms, and [term, term] each one's place among them.
        steepness: [term, term, term]; the last weighs a point's terms to give ∇termₛ · ∇termₜ there.
    """

    def __init__(self, q: int, degree: int) -> None:
        by_degree = [list(combinations_with_replacement(range(q), d)) for d in range(2 * degree + 1)]
        number = {factors: k for k, factors in enumerate(each for group in by_degree for each in group)}
        terms = [factors for factors in number if len(factors) <= degree]
        self.q, self.degree, self.size = q, degree, len(terms)
        self._recipes = [
            (np.array([number[each[:-1]] for each in group]), np.array([1 + each[-1] for each in group]))
            for group in by_degree[2:]
        ]
        self.products = np.array([[number[tuple(sorted(s + t))] for t in terms] for s in terms])

        self.pairs = first, second = np.triu_indices(self.size)
        self.pair_numbers = np.empty((self.size, self.size), int)
        self.pair_numbers[first, second] = self.pair_numbers[second, first] = range(len(first))

        # [axis, term, term]: each term's derivative, as a multiple of a lower term.
        self._derivatives = np.zeros((q, self.size, 1 + q * (degree - 1)))
        for term, factors in enumerate(terms):
            for k, axis in enumerate(factors):
                self._derivatives[axis, term, number[factors[:k] + factors[k + 1 :]]] += 1
        self.steepness = np.zeros((self.size,) * 3)
        for i, j in np.ndindex(2 * self._derivatives.shape[2:]):
            self.steepness[:, :, self.products[i, j]] += (
                self._derivatives[:, :, i].T @ self._derivatives[:, :, j]
            )

    def terms(self, z: Floats) -> Floats:
        """[term, row]"""
        return self.monomials(z, self.degree)

    def monomials(self, z: Floats, degree: int) -> Floats:
        """[monomial, row], in rising order up to `degree`, which is at most twice the polynomial's."""
        recipes, filled = self._recipes[: degree - 1], 1 + z.shape[1]
        values = np.empty((filled + sum(len(lower) for lower, _ in recipes), len(z)), z.dtype)
        values[0], values[1:filled] = 1, z.T
        for lower, factor in recipes:
            np.multiply(values[lower], values[factor], out=values[filled : filled + len(lower)])
            filled += len(lower)
        return values

    def gradients(self, terms: Floats, directions: Floats) -> Floats:
        """[direction, term, row]: the derivatives of `terms` along each row of `directions`."""
        derivatives = np.tensordot(directions, self._derivatives, axes=1).astype(terms.dtype)
        return derivatives @ terms[: derivatives.shape[2]]


polynomial = cache(Polynomial)
