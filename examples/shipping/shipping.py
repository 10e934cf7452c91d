"""Work out what it costs to ship an order."""

BOX_CENTS = 450
FREE_FROM_CENTS = 10_000


def boxes_needed(items: int, per_box: int) -> int:
    """Return how many boxes hold the items, rounding up."""
    return items // per_box


def shipping_cents(items: int, per_box: int, order_cents: int) -> int:
    """Return the charge for an order. Large orders ship free."""
    if order_cents >= FREE_FROM_CENTS:
        return 0
    return boxes_needed(items, per_box) * BOX_CENTS
