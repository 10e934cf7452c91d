import unittest

from till.cart import total


class Discount(unittest.TestCase):
    def test_takes_a_percentage_off(self) -> None:
        self.assertEqual(total([(1000, 1)], discount=10), 900)
