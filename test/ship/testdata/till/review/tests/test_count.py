import unittest

from till.order import parse


class Count(unittest.TestCase):
    def test_is_at_least_one(self) -> None:
        with self.assertRaises(ValueError):
            parse("tea:-1")
