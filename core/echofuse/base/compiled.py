"""What the learners' and the smoothers' Numba kernels share.

They allocate nothing, which spares them reference counts and much of their compilation.
"""

from typing import Any

import numpy as np
from numba import njit
from numba.extending import register_jitable
from numpy.polynomial import Chebyshev, Polynomial

# Sums may be reordered, so that loops can be vectorised. Infinities and NaN keep their meaning.
_OPTIONS: dict[str, Any] = {"fastmath": {"contract", "reassoc", "nsz"}, "error_model": "numpy", "_nrt": False}
kernel = njit(cache=True, nogil=True, **_OPTIONS)
part = register_jitable(**_OPTIONS)
"""For a function that only kernels call."""

_FLOOR = np.float32(-40)  # Products of smaller results would be subnormal, and slow.
_LOG2_E = np.float32(np.log2(np.e))
# Chebyshev's interpolant of 2ˣ from −1 to 0, highest power first.
_POWERS = tuple(
    Chebyshev.interpolate(np.exp2, 5, [-1, 0]).convert(kind=Polynomial).coef[::-1].astype(np.float32)
)


@register_jitable(fastmath={"contract", "nnan"})
def decay(exponent: np.float32) -> np.float32:
    """exp(exponent) in single precision, from −40 to 0, where lower exponents count as −40.

    Unlike Numba's own, it is vectorised.
    """
    twos = max(exponent, _FLOOR) * _LOG2_E
    whole = np.int32(twos)
    fraction, value = twos - np.float32(whole), np.float32(0)
    for coefficient in _POWERS:
        value = value * fraction + coefficient
    return value * np.int32((whole + 127) << 23).view(np.float32)
