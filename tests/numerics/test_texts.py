import numpy as np

from selcp.numerics.texts import Texts


def test_texts_are_joined_and_replaced_as_each_patients_own_would_be():
    rng, words = np.random.default_rng(0), np.array(["", "a", "β b", "c"], dtype=object)
    first, second = rng.integers(4, size=200), rng.integers(1, 4, size=200)
    rows = rng.random(200) < 0.5
    texts = Texts.of(words, first)
    found = texts.replaced(rows, texts.at(rows).then("; ", Texts.of(words, second[rows])))
    expected = [
        "; ".join(filter(None, [one, other])) if is_changed else one
        for one, other, is_changed in zip(words[first], words[second], rows, strict=True)
    ]
    assert found.column().tolist() == expected and found.column().dtype == "str"
    assert texts.column().tolist() == words[first].tolist()
