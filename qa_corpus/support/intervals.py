"""95% intervals in which the work, not the question, is the unit."""

from collections.abc import Sequence

import numpy as np
from scipy import special

_FEW_WORKS = 10
_Z = 1.959963984540054


def jackknife_error(values: Sequence[float], works: Sequence[str]) -> tuple[float, int]:
    """The standard error of the mean, from leaving out each work in turn, and its degrees of freedom."""
    _, group = np.unique(works, return_inverse=True)
    totals, sizes = np.bincount(group, np.asarray(values, dtype=float)), np.bincount(group)
    without_each = (totals.sum() - totals) / (sizes.sum() - sizes)
    freedom = len(sizes) - 1
    return float(np.sqrt(freedom * without_each.var())), freedom


def mean_interval(values: Sequence[float], works: Sequence[str]) -> list[float] | None:
    """For the mean of values from 0 to 1. None for one work."""
    if len(set(works)) < 2:
        return None
    mean, count = float(np.mean(values)), len(values)
    error, freedom = jackknife_error(values, works)
    margin = float(special.stdtrit(freedom, 0.975)) * error
    # A few works can agree by chance. The interval is never narrower than independent questions would make it.
    low, high = _wilson(mean, float(np.var(values)), count)
    return [max(0.0, min(low, mean - margin)), min(1.0, max(high, mean + margin))]


def paired_difference(
    differences: Sequence[float], works: Sequence[str], *, one_system: bool = False
) -> dict[str, float | None]:
    """The mean of one system's credit less another's, its 95% interval and two-sided p-value. None for one work."""
    mean = float(np.mean(differences))
    if len(set(works)) < 2:
        return {"difference": mean, "low": None, "high": None, "p": None}
    error, freedom = jackknife_error(differences, works)
    # Never surer than McNemar's test, which takes the questions to be independent.
    independent = float(np.sqrt(np.mean(np.square(differences)) / len(differences)))
    margin = max(float(special.stdtrit(freedom, 0.975)) * error, _Z * independent)
    if not (independent or one_system):
        # Two systems that agreed on every question may yet differ on as large a share as Wilson's bound allows.
        margin = _wilson(0, 0, len(differences))[1]
    tails = [special.stdtr(freedom, -abs(mean) / error) if error else 0, special.ndtr(-abs(mean) / (independent or 1))]
    return {
        "difference": mean,
        "low": max(-1, mean - margin),
        "high": min(1, mean + margin),
        "p": float(2 * max(tails)),
    }


def interval_notes(works: int) -> list[str]:
    if works == 1:
        return ["One work gives no interval."]
    if works < _FEW_WORKS:
        return [f"The interval rests on only {works} works. Under {_FEW_WORKS}, treat it as rough."]
    return []


def _wilson(mean: float, variance: float, count: int) -> tuple[float, float]:
    centre = mean + _Z**2 / (2 * count)
    margin = _Z * (variance / count + _Z**2 / (4 * count**2)) ** 0.5
    return (centre - margin) / (1 + _Z**2 / count), (centre + margin) / (1 + _Z**2 / count)
