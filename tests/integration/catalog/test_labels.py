"""Tags and fields, changed one by one and in any order of arrival."""

import random

import pytest

from stream_app.catalog.labels import REMOVALS_KEPT, relabelled
from stream_app.catalog.tables import Labels
from stream_app.core import clock
from stream_app.core.events import ImageAdded, ImageLabelled, pack_vector
from stream_app.library import external_events
from stream_app.ranking.filters import Filter
from stream_app.ranking.listings import images, look_up
from tests.rig import Rig, clustered

START = 1_700_000_000 * clock.SECOND


def writes(seed, id_="a"):
    """Some writes in the order of their times, and the tags and fields that they leave in that order."""
    draw = random.Random(seed)
    events, tags, fields = [], set(), {}
    for second in range(12):
        event = ImageLabelled(id=id_, time=START + second * clock.SECOND)
        if draw.random() < 0.2:
            event = event.replace(tags=draw.sample("abcde", 3))
            tags = set(event.tags)
        added, removed = draw.sample("abcde", 2)
        if draw.random() < 0.6:
            event = event.replace(add_tags=(added,), remove_tags=(removed,))
            tags = (tags | {added}) - {removed}
        event = event.replace(fields={draw.choice("xyz"): draw.choice([None, 0, 1.5, False, "text", ["one"]])})
        fields |= event.fields
        events.append(event)
    return events, tags, {name: value for name, value in fields.items() if value is not None}


@pytest.mark.parametrize("seed", range(20))
def test_any_order_of_arrival_with_retries_gives_what_the_order_of_times_does(seed):
    events, tags, fields = writes(seed)
    draw = random.Random(seed)
    outcomes = set()
    for _ in range(10):
        labels = Labels()
        for event in draw.sample(2 * events, 2 * len(events)):
            labels = relabelled(labels, event.replace(arrived=clock.stamp()))
        assert (set(labels.tags), labels.fields) == (tags, fields)
        outcomes.add(labels.tags)
    assert len(outcomes) == 1


def test_an_archive_keeps_labels_with_their_times_and_when_an_image_was_first_added(tmp_path_factory):
    ids = [str(seed) for seed in range(8)]
    vector = pack_vector(clustered(1, 1)[0])
    histories = {id_: writes(id_, id_) for id_ in ids}
    with Rig(tmp_path_factory.mktemp("old")) as old, Rig(tmp_path_factory.mktemp("new")) as new:
        old.learn(*(ImageAdded(id=id_, vector=vector, time=time) for id_ in ids[:4] for time in (START, clock.stamp())))
        old.learn(*(event for events, _, _ in histories.values() for event in events[1::2]))
        new.restore(old.export())
        new.learn(*(event for events, _, _ in histories.values() for event in events[::2]))
        new.add(clustered(1, 4), ids[4:])
        found = look_up(new.replica, ids, with_vectors=False, with_files=False)
        assert [(set(each.tags), each.fields) for each in found] == [each[1:] for each in histories.values()]
        assert [each.id for each in images(new.replica, None, 9, wanted=Filter(where={"added": "2023"})).images] == ids[
            :4
        ]


def test_a_dead_letter_keeps_the_labels_of_its_event():
    for event in writes(0)[0]:
        again = external_events.accept(external_events.written(event), scale=None, width=None, arrived=event.time)
        assert again.replace(arrived=None) == event


def test_removals_take_bounded_room():
    labels = relabelled(Labels(), ImageLabelled(id="a", tags=["0", "stays"], time=START))
    for turn in range(3 * REMOVALS_KEPT):
        event = ImageLabelled(id="a", remove_tags=(str(turn),), fields={str(turn): None}, time=START + 1 + turn)
        labels = relabelled(labels, event)
    assert (labels.tags, len(labels.tag_edits), len(labels.field_edits)) == (("stays",), REMOVALS_KEPT, REMOVALS_KEPT)
