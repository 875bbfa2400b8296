"""Sensible heat of one person: EnergyPlus's fit in mean zone temperature and activity."""

from zonepilot.core.arrays import Floats

_M = 120.0  # activity, W

# BEAR keeps this one term in the system matrix, and holds the rest over a step.
CONTINUOUS_W_PER_K = 7.139322

_HELD_W = 6.461927 + 0.946892 * _M + 2.55737e-5 * _M**2
_HELD_W_PER_K = -0.0627909 * _M + 5.89172e-5 * _M**2
_HELD_W_PER_K2 = -0.19855 + 9.40018e-4 * _M - 1.49532e-6 * _M**2


def held_heat_w(temp_c: Floats | float) -> Floats | float:
    return _HELD_W + temp_c * (_HELD_W_PER_K + temp_c * _HELD_W_PER_K2)


def held_slope_w_per_k(temp_c: float) -> float:
    return _HELD_W_PER_K + 2 * temp_c * _HELD_W_PER_K2


def sensible_heat_w(temp_c: Floats | float) -> Floats | float:
    return held_heat_w(temp_c) + CONTINUOUS_W_PER_K * temp_c
