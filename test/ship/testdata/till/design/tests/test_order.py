import unittest

from till.order import parse


class Order(unittest.TestCase):
    def test_is_parsed(self) -> None:
        self.assertEqual(parse("tea:2"), ("tea", 2))
