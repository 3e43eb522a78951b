from syntapse.experiments.tables.text import number_text


def test_numbers_keep_four_digits_with_no_needless_exponent_or_minus():
    values = [45_172.3, -6_396_123.0, 999.96, 500.0, 0.98551, -0.00001234, -0.0, 22_070, 1e-12, float("inf")]
    texts = ["45,172", "-6,396,123", "1,000", "500", "0.9855", "-0.00001234", "0", "22,070", "1e-12", "inf"]
    assert list(map(number_text, values)) == texts
