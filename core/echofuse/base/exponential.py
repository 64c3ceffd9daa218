"""An exponential that Numba can vectorise, where its own is one call to the C library for each number."""

import numpy as np
from numba.extending import register_jitable
from numpy.polynomial import Chebyshev, Polynomial

FAST_MATH = {"contract", "reassoc", "nsz", "nnan", "arcp"}
"""All that a loop needs to be vectorised. Infinities keep their meaning."""

_FLOOR = np.float32(-40)  # Products of smaller results would be subnormal, and slow.
_LOG2_E = np.float32(np.log2(np.e))
# Chebyshev's interpolant of 2ˣ from −1 to 0, highest power first.
_POWERS = tuple(
    Chebyshev.interpolate(np.exp2, 5, [-1, 0]).convert(kind=Polynomial).coef[::-1].astype(np.float32)
)


@register_jitable(fastmath={"contract", "nnan"})
def decay(exponent: np.float32) -> np.float32:
    """exp(exponent) from −40 to 0, in single precision. Lower exponents count as −40."""
    twos = max(exponent, _FLOOR) * _LOG2_E
    whole = np.int32(twos)
    fraction, value = twos - np.float32(whole), np.float32(0)
    for coefficient in _POWERS:
        value = value * fraction + coefficient
    return value * np.int32((whole + 127) << 23).view(np.float32)
