import numpy as np

from stream_app.models.culling import grouping
from stream_app.models.culling.choice import Frames, choose

# Two scenes of three bursts of two frames.
SCENES, BURSTS = np.repeat([0, 1], 6), np.repeat(range(6), 2)
APART = np.where(SCENES[:, None] != SCENES, 1, np.where(BURSTS[:, None] != BURSTS, 0.35, 0.05)) * (1 - np.eye(12))
TIMES = 60.0 * BURSTS + np.arange(12) % 2


def kept(keep, scores, starred=()):
    marks = np.isin(np.arange(12), starred)
    frames = Frames(APART, TIMES, BURSTS, np.array(scores, float), np.ones(12), marks, np.zeros(12, bool))
    return [pick.frame for pick in choose(frames, keep)]


def test_bursts_need_both_likeness_and_closeness_in_time():
    assert grouping.bursts(APART, TIMES).tolist() == BURSTS.tolist()
    assert grouping.bursts(APART, np.full(12, np.nan)).tolist() == BURSTS.tolist()
    assert grouping.bursts(APART, np.zeros(12)).tolist() == SCENES.tolist()


def test_each_scene_is_covered_before_taste_fills_the_rest():
    scores = [2, 1.9, 1.8, 1.7, 0, 0.1, -2, -2, -1, -2, -2, -2]
    assert kept(1, scores) == [0]
    assert kept(3, scores) == [0, 2, 8]
    assert len({BURSTS[frame] for frame in kept(6, scores)}) == 6
    assert len(kept(100, scores)) == 12


def test_every_starred_frame_is_kept():
    assert kept(2, np.zeros(12), starred=[1, 2, 3]) == [1, 2, 3]
