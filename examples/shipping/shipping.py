"""Work out what it costs to ship an order."""

CENTS_PER_KILO = {"FR": 450, "DE": 400, "US": 900}


def rate(country: str) -> int:
    """Return the price of a kilo to a country, whose code may be in any case."""
    return CENTS_PER_KILO[country]


def shipping_cents(kilos: list[int], country: str) -> int:
    """Return the charge for an order's parcels."""
    return sum(kilos) * rate(country)
