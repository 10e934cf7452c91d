import unittest

from till.cart import total


class Cart(unittest.TestCase):
    def test_adds_up(self) -> None:
        self.assertEqual(total([(350, 2), (100, 1)]), 800)
