"""Measures of a model's answers. Add your own with `register`."""

from tfdegen.scoring.measures.bundled import share_within
from tfdegen.scoring.measures.estimation import (
    Estimates,
    difference,
    estimate,
    flatten,
    pool,
    unflatten,
)
from tfdegen.scoring.measures.measure import (
    Estimate,
    Measure,
    Row,
    applicable,
    describe,
    measured,
    register,
    registered,
    unregister,
)

__all__ = [
    "Estimate",
    "Estimates",
    "Measure",
    "Row",
    "applicable",
    "describe",
    "difference",
    "estimate",
    "flatten",
    "measured",
    "pool",
    "register",
    "registered",
    "share_within",
    "unflatten",
    "unregister",
]
