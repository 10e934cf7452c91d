import unittest

from till.money import show


class Thousands(unittest.TestCase):
    def test_are_separated(self) -> None:
        self.assertEqual(show(123450), "1,234.50")
