import pytest

from stream_app.finetuning.verdict import Verdict


@pytest.mark.parametrize(
    ("after", "words"),
    [(0.9, "is better."), (0.99, "no better; a difference under 0.020 may be chance"), (1.1, "no better. Keep")],
)
def test_only_a_gain_beyond_chance_is_called_better(after, words):
    assert words in str(Verdict(before=1.0, after=after, margin=0.02, images=100))
