"""Ways to learn `Factors` from a log."""

from app.ranking.recipes.fitting import Fit, fit
from app.ranking.recipes.plan import Plan, candidates

__all__ = ["Fit", "Plan", "candidates", "fit"]
