import numpy as np

from zonepilot.core.arrays import Floats

ERROR_DIVISOR = 22.0  # the paper divides by its target; it stays 22 whatever the band


def reward(effort: Floats | float, error_k: Floats, alpha: float) -> Floats:
    """The paper's reward, for one step or a batch. Zones lie on the last axis of `error_k`.

    `effort` is the share of rated power (for valves, mean|a|), and `error_k` the distance to the band.
    """
    mean_square = np.einsum("...z,...z->...", error_k, error_k) / error_k.shape[-1]
    result: Floats = (1.0 - effort) + alpha * (1.0 - mean_square / ERROR_DIVISOR)
    return result
