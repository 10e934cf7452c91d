import unittest

from till.bill import bill


class Bill(unittest.TestCase):
    def test_prices_an_order(self) -> None:
        self.assertEqual(bill(["tea:2", "kettle:1"], discount=10, tax=20), "1,340.82")
