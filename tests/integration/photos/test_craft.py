import numpy as np
import pytest

from stream_app.catalog.catalog import Catalog
from stream_app.catalog.tables import IMAGES
from stream_app.core import clock
from stream_app.core.events import ImageAdded, ImageDeleted, ImageLabelled, PhotoMeasured, Query, pack_vector
from stream_app.core.photos import Craft, Shot
from stream_app.core.scale import Scale
from stream_app.feed.recommendations import recommendations
from stream_app.photos.bursts import Photos
from stream_app.ranking.view import Filter
from stream_app.taste.descriptions import portrait
from tests.indexing import index
from tests.photos import frame, reduced
from tests.rig import Rig, clustered

SOUND = Craft(-0.3, -0.4, -0.5, -0.5, highlights=0.95, mean=0.45, clipped=0, flatness=0.1, paper=0)
BLURRED = SOUND.replace(focus=-2, subject=-2, steadiness=-2, edges=-2)
NIGHT = SOUND.replace(highlights=0.3, mean=0.1)
SOFT_BACKGROUND = SOUND.replace(steadiness=-1.5, subject=-1)


@pytest.fixture
def rig(tmp_path):
    with Rig(tmp_path, encoder="classic") as rig:
        yield rig


def top(rig, count=50, **options):
    return [each.image for each in recommendations(rig.scorer, "ann", count, **options).results]


def add(rig, crafts, junk=None):
    """Adds unrelated photos, named by their numbers."""
    random = np.random.default_rng(0)
    shots = [
        Shot(craft, (junk or {}).get(number, ""), outline=int(random.integers(2**63)), pixels=100)
        for number, craft in enumerate(crafts)
    ]
    vectors = map(pack_vector, clustered(len(crafts), 1, width=109))
    rig.learn(
        *(
            ImageAdded(id=str(number), vector=vector, upload="0" * 64, aspect=1, shot=shot, time=clock.stamp())
            for number, (vector, shot) in enumerate(zip(vectors, shots, strict=True))
        )
    )


def test_blur_and_junk_cost_before_any_rating_but_night_and_soft_backgrounds_do_not(rig):
    add(rig, [BLURRED, SOUND, NIGHT, SOFT_BACKGROUND, *[SOUND] * 10], junk={1: "screenshot"})
    assert rig.scores("ann", range(5)).tolist() == pytest.approx([2, 1.5, 3, 3, 3])
    assert [rig.scorer.explanation("ann", id_).flaws for id_ in "012"] == [["blurred"], ["screenshot"], []]
    assert top(rig)[-2:] == ["0", "1"]
    assert set(rig.scorer.questions("ann", 14)[-2:]) == {"0", "1"}


def test_a_flaw_counts_as_much_as_each_person_cares(rig):
    add(rig, [BLURRED] * 12 + [SOUND] * 48)
    rig.rate([(user, image, 3) for user in ("lax", "strict") for image in range(20, 28)])
    rig.rate([(user, image, stars) for user, stars in [("lax", 4), ("strict", 1)] for image in range(6)])

    def gap(user):
        return rig.scores(user, range(6, 12)).mean() - rig.scores(user, range(30, 60)).mean()

    assert gap("strict") < gap("new") - 0.4 < 0 < gap("lax")


def test_screenshots_cost_nothing_in_a_library_of_screenshots(rig):
    add(rig, [SOUND] * 20, junk=dict.fromkeys(range(15), "screenshot"))
    assert set(rig.scores("ann", range(20))) == {3}


@pytest.mark.parametrize("scale", [Scale(1, 5), Scale.parse("likes")])
def test_a_ranking_has_one_sound_frame_of_each_burst_over_all_its_pages(tmp_path, shoot, scale):
    with Rig(tmp_path, encoder="classic", scale=scale) as rig:
        index(rig, shoot)
        first = recommendations(rig.scorer, "ann", 4)
        listed = [each.image for each in first.results] + top(rig, cursor=first.next)
        assert sorted(id_[0] for id_ in listed) == list("012345")
        assert {id_[2] for id_ in listed} <= {"0", "3"}
        assert len(top(rig, variety=0)) == 24


def test_rating_a_sound_frame_settles_its_burst_but_rating_a_ruined_one_does_not(rig, shoot):
    index(rig, shoot)
    rig.rate([("ann", "0-0.jpg", 5), ("ann", "1-1.jpg", 1)])
    assert sorted(id_[0] for id_ in top(rig)) == list("12345")
    assert sorted(id_[0] for id_ in rig.scorer.questions("ann", 20)) == list("12345")


def test_the_next_best_frame_stands_in_for_one_that_is_hidden_deleted_or_filtered_out(rig, shoot):
    index(rig, shoot)
    now = clock.stamp()
    rig.learn(ImageLabelled(id="0-0.jpg", hidden=True, time=now), ImageDeleted(id="0-3.jpg", time=now))
    rig.learn(ImageLabelled(id="1-1.jpg", tags=["chosen"], time=now))
    assert [id_ for id_ in top(rig) if id_[0] == "0"] == ["0-2.jpg"]
    assert top(rig, wanted=Filter(tags=["chosen"])) == ["1-1.jpg"]


def test_a_search_folds_each_burst_into_a_sound_frame(rig, shoot):
    index(rig, shoot)
    results = rig.searcher.preliminary(Query(image="0-1.jpg"), 6).results
    assert sorted(each.image[0] for each in results) == list("012345")
    assert all(each.image[2] in "03" and {copy[0] for copy in each.copies} == {each.image[0]} for each in results)


@pytest.mark.parametrize(("rated", "left_out"), [("0.jpg", "small.jpg"), ("small.jpg", "0.jpg"), ("0.jpg", "same.jpg")])
def test_a_copy_is_not_ranked_beside_its_original_nor_once_either_is_rated(rig, tmp_path, rated, left_out):
    (folder := tmp_path / "photos").mkdir()
    for scene in range(5):
        (folder / f"{scene}.jpg").write_bytes(frame(scene, 100 * scene))
    index(rig, folder)
    (folder / "small.jpg").write_bytes(reduced(frame(0, 0)))
    (folder / "same.jpg").write_bytes(frame(0, 0))
    index(rig, folder)
    assert sorted(top(rig)) == [f"{scene}.jpg" for scene in range(5)]
    rig.rate([("ann", rated, 5)])
    assert left_out not in top(rig)
    assert len(top(rig)) == 4
    assert len({"0.jpg", "small.jpg", "same.jpg"} & {*portrait(rig.scorer, "ann", 7).more.images}) == 1


def test_bursts_are_the_same_after_a_restart_a_snapshot_and_a_restore(rig, shoot, tmp_path):
    index(rig, shoot)
    before = top(rig)
    copy = Catalog(None, False, Photos)
    copy.restore(rig.replica.catalog.contents())
    keys = np.arange(24)
    assert (copy.groups.levels(keys) == rig.replica.catalog.groups.levels(keys)).all()
    rig.restart()
    assert top(rig) == before
    (tmp_path / "other").mkdir()
    with Rig(tmp_path / "other", encoder="classic") as other:
        other.restore(rig.export())
        assert top(other) == before


def test_a_shot_of_a_file_that_has_changed_since_is_dropped(rig):
    add(rig, [SOUND] * 2)
    blurred = Shot(BLURRED, "", 0, 100)
    rig.learn(PhotoMeasured(key=0, digest="1" * 64, shot=blurred), PhotoMeasured(key=1, digest="0" * 64, shot=blurred))
    assert [image.shot.craft for _, image in sorted(IMAGES.scan(rig.store).items())] == [SOUND, BLURRED]


def test_a_label_leaves_the_groups_as_they_are_and_a_deletion_does_not(rig):
    add(rig, [SOUND] * 3)
    before = rig.replica.catalog.groups
    rig.learn(ImageLabelled(id="1", tags=["kept"], time=clock.stamp()))
    assert rig.replica.catalog.groups is before
    rig.learn(ImageDeleted(id="1", time=clock.stamp()))
    assert rig.replica.catalog.groups.keys.tolist() == [0, 2]
