import pytest

from workers.learner.pacing import Load, Pace

RATINGS = 200_000


def steps(pace, arrivals, seconds, length):
    """The times at which steps of this length begin, while `arrivals(now)` events have come."""
    now, fitted, begun = 0.0, -1, []
    while now < seconds:
        events = RATINGS + arrivals(now)
        if pace.allows(Load(events, RATINGS, 1, is_busy=False), 1000 + now) and events != fitted:
            pace.note_step(length)
            fitted = events
            begun.append(now)
            now += length
        now += 0.05
    return begun


@pytest.mark.parametrize("length", [0.03, 0.3, 3])
@pytest.mark.parametrize("gap", [0.5, 5])
def test_a_trickle_is_fitted_now_and_then_with_a_small_share_of_the_time(length, gap):
    begun = steps(Pace(), lambda now: int(now / gap), 900, length)
    assert len(begun) * length / 900 < 0.03
    assert begun[-1] > 650


def test_a_large_change_is_fitted_as_soon_as_it_pauses():
    begun = steps(Pace(), lambda now: int(5000 * min(max(0, now - 20), 4)), 60, length=1)
    assert begun == pytest.approx([0, 25.5], abs=0.15)
