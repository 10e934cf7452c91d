import unittest

from till.cart import total


class Tax(unittest.TestCase):
    def test_is_added(self) -> None:
        self.assertEqual(total([(1000, 1)], tax=20), 1200)
