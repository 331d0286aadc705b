"""Exponentials, logarithms and powers of eight lanes at once."""

import math
from typing import Any

from morula._kernels.jit import helper
from morula._kernels.simd import binary_exponent, maximum, power_of_two, rint, splat

_LOG_2 = math.log(2)
_SQRT_2 = math.sqrt(2)

# Taylor coefficients from the highest power down, for Horner's rule: of e^x, and of 2 atanh(x) / x in x².
_EXP_SERIES = tuple(1 / math.factorial(degree) for degree in range(11, -1, -1))
_ATANH_SERIES = tuple(2 / degree for degree in range(19, 0, -2))

# Whole exponents up to this are multiplied out. They cover the usual fuzzinesses: 1.1, 1.2, 1.25, 1.5 and 2.
_MAX_WHOLE_EXPONENT = 12

# Floors that keep the results clear of subnormal numbers, on which arithmetic is slow.
_MIN_EXP_ARGUMENT = -300.0
_MIN_MULTIPLIED_BASE = 1e-19
_MIN_LOG_ARGUMENT = 1e-300


@helper
def exp(lanes: Any) -> Any:
    """e^x for x <= 0, to 13 digits, as 2^n e^r with a whole n and a small r."""
    lanes = maximum(lanes, splat(_MIN_EXP_ARGUMENT))
    whole = rint(lanes * splat(1 / _LOG_2))
    remainder = lanes - whole * splat(_LOG_2)
    series = splat(0.0)
    for coefficient in _EXP_SERIES:
        series = series * remainder + splat(coefficient)
    return series * power_of_two(whole)


@helper
def power(base: Any, exponent: float) -> Any:
    """base^exponent for lanes in [0, 1] and a positive exponent."""
    if exponent == int(exponent) and exponent <= _MAX_WHOLE_EXPONENT:
        # Exponentiation by squaring.
        base = maximum(base, splat(_MIN_MULTIPLIED_BASE))
        product = splat(1.0)
        remaining = int(exponent)
        while remaining > 1:
            if remaining & 1:
                product = product * base
            base = base * base
            remaining >>= 1
        return product * base
    return exp(log(base) * splat(exponent))


@helper
def log(lanes: Any) -> Any:
    """With x = 2^n m and m near 1, log(x) = n log(2) + 2 atanh((m - 1) / (m + 1))."""
    lanes = maximum(lanes, splat(_MIN_LOG_ARGUMENT))
    whole = binary_exponent(lanes * splat(_SQRT_2))
    mantissa = lanes * power_of_two(splat(0.0) - whole)
    ratio = (mantissa - splat(1.0)) / (mantissa + splat(1.0))
    series = splat(0.0)
    for coefficient in _ATANH_SERIES:
        series = series * (ratio * ratio) + splat(coefficient)
    return whole * splat(_LOG_2) + series * ratio
