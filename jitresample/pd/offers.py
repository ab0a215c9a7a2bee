"""Chooses among rival ways to do something, each of which offers a cost or declines."""

from collections.abc import Mapping
from typing import TypeVar

from ..specs.launch import Declined, Offers

_Way = TypeVar("_Way")


def cheapest(offers: Mapping[_Way, float | Declined]) -> _Way:
    """The first of those with the lowest cost."""
    costs = {way: offer for way, offer in offers.items() if not isinstance(offer, Declined)}
    return min(costs, key=costs.__getitem__)


def describe_offers(offers: Offers) -> str:
    def answer(offer: float | Declined) -> str:
        return f"declines ({offer.reason})" if isinstance(offer, Declined) else f"costs {offer:.3g}"

    return "offers: " + "; ".join([f"{way.replace('_', ' ')} {answer(offer)}" for way, offer in offers.items()])
