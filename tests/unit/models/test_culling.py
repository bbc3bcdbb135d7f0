import tracemalloc

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter

from stream_app.core.photos import Craft
from stream_app.models.craft import fingerprints
from stream_app.models.culling import grouping, sets
from stream_app.models.culling.choice import Frames, choose

# Two scenes of three bursts of two frames, which are 1, 0.45 and 0.05 apart.
SCENES, BURSTS = np.repeat([0, 1], 6), np.repeat(range(6), 2)
VECTORS = np.hstack([np.eye(2)[SCENES] * 0.55**0.5, np.eye(6)[BURSTS] * 0.4**0.5, np.eye(12) * 0.05**0.5])
LOOKS = grouping.Looks(VECTORS)
TIMES = 60.0 * BURSTS + np.arange(12) % 2
SOUND = Craft(
    focus=0.4, subject=-0.3, steadiness=-0.4, edges=-0.5, highlights=0.9, mean=0.45, clipped=0, flatness=0.1, paper=0
)
DARK = SOUND.replace(highlights=0.3, mean=0.15)


def shoot(looks=LOOKS, times=TIMES, **given):
    count = len(times)
    plain = {
        "sets": sets.Sets(np.arange(count), [""] * count),
        "scores": np.zeros(count),
        "crafts": [SOUND] * count,
        "junk": [""] * count,
        "starred": np.zeros(count, bool),
        "rejected": np.zeros(count, bool),
        "swapped": np.zeros(count, bool),
        "dropped": np.zeros(count, bool),
        "disliked": np.zeros(count, bool),
    }
    return Frames(looks=looks, times=times, bursts=grouping.bursts(looks, times), **plain | given)


def kept(keep, **given):
    return [pick.frame for pick in choose(shoot(**given), keep)[0]]


def marked(*frames):
    return np.isin(np.arange(12), frames)


def test_bursts_need_both_likeness_and_closeness_in_time():
    assert grouping.bursts(LOOKS, TIMES).tolist() == BURSTS.tolist()
    assert grouping.bursts(LOOKS, np.full(12, np.nan)).tolist() == BURSTS.tolist()
    assert grouping.bursts(LOOKS, np.zeros(12)).tolist() == SCENES.tolist()


def test_each_scene_is_covered_before_taste_fills_the_rest():
    scores = np.array([2, 1.9, 1.8, 1.7, 0, 0.1, -2, -2, -1, -2, -2, -2])
    assert kept(1, scores=scores) == [0]
    assert kept(3, scores=scores) == [0, 2, 8]
    assert len({BURSTS[frame] for frame in kept(6, scores=scores)}) == 6
    assert len(kept(100, scores=scores)) == 12


def test_equal_frames_are_picked_from_the_whole_shoot():
    picks = kept(4, looks=grouping.Looks(np.eye(40)), times=600.0 * np.arange(40))
    assert [frame // 10 for frame in picks] == [0, 1, 2, 3]


def test_every_starred_frame_is_kept_even_if_it_is_junk():
    assert kept(2, starred=marked(1, 2, 3), junk=["document"] * 12) == [1, 2, 3]


def test_junk_never_fills_up_the_picks():
    assert kept(12, junk=["", "accident"] * 6) == [0, 2, 4, 6, 8, 10]
    assert kept(12, junk=["accident"] * 12) == []


def test_taste_does_not_overrule_craft_in_a_burst():
    assert kept(6, scores=np.array([9.0, -9] * 6), crafts=[DARK, SOUND] * 6) == [1, 3, 5, 7, 9, 11]


def test_darkness_costs_nothing_without_a_brighter_frame_in_the_burst():
    assert kept(1, scores=0.01 * marked(4), crafts=[SOUND] * 4 + [DARK] * 2 + [SOUND] * 6) == [4]


def test_a_blurred_scene_comes_after_the_sharp_bursts_and_before_their_second_frames():
    given = {"scores": 0.5 * SCENES, "crafts": [SOUND] * 6 + [SOUND.replace(focus=-0.8, edges=-1.4)] * 6}
    assert kept(3, **given) == [0, 2, 4]
    assert kept(4, **given) == [0, 2, 4, 6]
    assert choose(shoot(**given), 3)[1][-1].reason == "seems blurred"


def test_mist_with_crisp_edges_still_has_its_pick():
    assert kept(2, crafts=[SOUND] * 6 + [SOUND.replace(focus=-1.3, edges=-0.8)] * 6) == [0, 6]


def test_each_dropped_frame_has_a_reason():
    frames = shoot(
        scores=1.0 * marked(0), crafts=[SOUND, DARK] + [SOUND] * 10, junk=[""] * 11 + ["document"], rejected=marked(2)
    )
    drops = {drop.frame: drop for drop in choose(frames, 1)[1]}
    assert list(drops) == list(range(1, 12))
    assert drops[1] == (1, "underexposed", 0, 0)
    assert [drops[frame].reason for frame in (2, 3, 6, 11)] == [
        "rejected by you",
        "another frame of its scene is kept",
        "no room among the picks",
        "document",
    ]


def test_a_set_is_kept_whole_and_counts_as_one_pick():
    bracket = sets.Sets(np.array([0, 0, 0, *range(3, 12)]), ["bracket"] * 3 + [""] * 9)
    assert kept(2, sets=bracket, scores=1.0 * marked(0, 6), junk=["", "accident"] + [""] * 10) == [0, 1, 2, 6]


@pytest.mark.parametrize(
    ("bias", "light", "firsts"),
    [
        ([0, -1, 1, 0, -1, 1], [np.nan] * 6, [0, 0, 0, 3, 3, 3]),
        ([0] * 6, [0, -2, 2, 0, 0, 0], [0, 0, 0, 3, 4, 5]),
        ([0] * 6, [0, 0.3, 0.7, 1, 0.3, 0], [0, 1, 2, 3, 4, 5]),
        ([np.nan] * 6, [np.nan] * 6, [0, 1, 2, 3, 4, 5]),
    ],
)
def test_a_bracket_is_a_quick_run_of_different_exposures(bias, light, firsts):
    exposures = sets.Exposures(np.full(6, 0.01), np.array(bias), np.array(light))
    assert (
        sets.find_sets(
            np.arange(6) / 5, exposures, lambda _: np.zeros((48, 48)), *np.zeros((2, 6), int)
        ).firsts.tolist()
        == firsts
    )


@pytest.mark.parametrize(
    ("lefts", "kind"),
    [
        ([0, 150, 310], "panorama"),
        ([400, 200, 0], "panorama"),
        ([0, 10, 20], ""),
        ([0, 150, 0], ""),
        ([0, 300, 600], ""),
    ],
)
def test_a_panorama_is_a_sweep_of_overlapping_frames(lefts, kind):
    view = (128 + 600 * gaussian_filter(np.random.default_rng(0).normal(size=(220, 900)), 5)).clip(0, 255)
    crops = [view[5 * step : 200 + 5 * step, left : left + 300] for step, left in enumerate(lefts)]
    layouts = [sets.layout(Image.fromarray(crop.astype(np.uint8))) for crop in crops]
    outlines = np.array([fingerprints.outline(Image.fromarray(crop.astype(np.uint8))) for crop in crops])
    found = sets.find_sets(
        2.0 * np.arange(3), sets.Exposures(*np.full((3, 3), np.nan)), layouts.__getitem__, np.zeros(3), outlines
    )
    assert found.kinds == [kind] * 3


def test_a_large_shoot_needs_no_matrix_of_all_pairs():
    count = 12_000
    looks = grouping.Looks(np.random.default_rng(0).normal(size=(count, 32)))
    tracemalloc.start()
    picks = kept(10, looks=looks, times=60.0 * np.arange(count))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(picks) == 10
    assert peak < 2 * count**2


def test_a_swap_replaces_its_bursts_pick_or_else_is_kept_as_well():
    scores = np.array([1.0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0])
    assert kept(2, scores=scores) == [0, 6]
    assert kept(2, scores=scores, swapped=marked(1)) == [1, 6]
    assert kept(2, scores=scores, swapped=marked(3)) == [0, 3, 6]
    assert kept(2, scores=scores, swapped=marked(1), starred=marked(0)) == [0, 1, 6]
    assert kept(2, scores=scores, swapped=marked(1), rejected=marked(1)) == [1, 6]


def test_a_blink_loses_its_burst_but_narrow_eyes_in_every_frame_cost_nothing():
    crafts = [SOUND.replace(eyes=(0.35, eye)) for eye in (0.1, 0.33, 0.2, 0.2)] + [SOUND] * 8
    picks, drops = choose(shoot(scores=1.0 * marked(0, 2), crafts=crafts), 6)
    assert [pick.frame for pick in picks[:2]] == [1, 2]
    assert drops[0].reason == "eyes closed"


def test_the_frames_of_three_cameras_make_no_bracket_and_another_cameras_break_none():
    exposures = sets.Exposures(np.zeros(4), np.array([-1.0, 0, 0, 1]), np.full(4, np.nan))
    for cameras, kinds in ([0, 1, 2, 3], [""] * 4), ([0, 1, 0, 0], ["bracket", "", "bracket", "bracket"]):
        assert (
            sets.find_sets(
                np.arange(4) / 5, exposures, lambda _: np.zeros((48, 48)), np.array(cameras), np.zeros(4, int)
            ).kinds
            == kinds
        )
