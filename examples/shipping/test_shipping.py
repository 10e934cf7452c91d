import unittest

from shipping import rate, shipping_cents


class ShippingTest(unittest.TestCase):
    def test_each_country_has_its_rate(self) -> None:
        self.assertEqual([rate("FR"), rate("DE"), rate("US")], [450, 400, 900])

    def test_a_code_may_be_in_any_case(self) -> None:
        self.assertEqual(rate("fr"), 450)
        self.assertEqual(rate("De"), 400)

    def test_an_unknown_country_is_an_error(self) -> None:
        with self.assertRaises(KeyError):
            rate("XX")

    def test_every_parcel_is_charged(self) -> None:
        self.assertEqual(shipping_cents([2, 3], "US"), 4500)


if __name__ == "__main__":
    unittest.main()
