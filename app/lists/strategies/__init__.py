"""The strategies: for each kind of shelf, which items it may hold and how it scores them."""

from app.domain.strategies import Strategy as Name
from app.lists.strategies.general import Bestsellers, Newest, Popular
from app.lists.strategies.personal import Again, Personalized, Recent
from app.lists.strategies.related import Similar, Together
from app.lists.strategies.strategy import Strategy

STRATEGIES: dict[Name, type[Strategy]] = {
    "personalized": Personalized,
    "popular": Popular,
    "bestsellers": Bestsellers,
    "newest": Newest,
    "again": Again,
    "recent": Recent,
    "similar": Similar,
    "together": Together,
}
