import unittest

from shipping import boxes_needed, shipping_cents


class ShippingTest(unittest.TestCase):
    def test_full_boxes(self) -> None:
        self.assertEqual(boxes_needed(12, 6), 2)

    def test_a_part_full_box_counts(self) -> None:
        self.assertEqual(boxes_needed(13, 6), 3)

    def test_nothing_needs_no_box(self) -> None:
        self.assertEqual(boxes_needed(0, 6), 0)

    def test_each_box_is_charged(self) -> None:
        self.assertEqual(shipping_cents(12, 6, order_cents=2_000), 900)

    def test_large_orders_ship_free(self) -> None:
        self.assertEqual(shipping_cents(12, 6, order_cents=10_000), 0)


if __name__ == "__main__":
    unittest.main()
