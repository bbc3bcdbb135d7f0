"""Fields and `where`, against an evaluation in plain Python."""

import operator
import random
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from stream_app.catalog.field_index import FieldIndex
from stream_app.core import clock
from stream_app.core.errors import InvalidInputError
from stream_app.core.events import ImageDeleted, ImageLabelled, Query
from stream_app.feed.recommendations import recommendations
from stream_app.ranking import listings
from stream_app.ranking.caps import CapCounter
from stream_app.ranking.filters import Boost, Filter, check_names, passing
from stream_app.ranking.view import Boosts
from stream_app.search.reranking import Candidate
from stream_app.search.similar import similar
from stream_app.storage.table import decoder, encode
from tests.rig import Rig, clustered

IDS = [f"{['', 'a/', 'a/b/', 'ab/'][key % 4]}{key}" for key in range(200)]
WORDS = ["red", "green", "blue", "2024", "ünï", "x", "y"]
NUMBERS = [-1.5, 0, -0.0, 1, 2, 2.5, 3, 5, 2**53]


def at(*parts):
    return datetime(*parts, tzinfo=UTC)


def instant(*parts):
    return at(*parts), at(*parts) + timedelta(microseconds=1)


# What each text means, written out: its start, and the first moment after it.
DATES = {
    "2023-12-31T23:59:59.5": instant(2023, 12, 31, 23, 59, 59, 500_000),
    "2024-01-01T00:30:00+01:00": instant(2023, 12, 31, 23, 30),
    "2024-01-01": (at(2024, 1, 1), at(2024, 1, 2)),
    "2024-06-30": (at(2024, 6, 30), at(2024, 7, 1)),
    "2024-06-30 18:00": instant(2024, 6, 30, 18),
    "2024-06-30T20:00:00+02:00": instant(2024, 6, 30, 18),
    "2024-07-01T00:00:00Z": instant(2024, 7, 1),
    "1950-02-03": (at(1950, 2, 3), at(1950, 2, 4)),
}
PERIODS = DATES | {"2024": (at(2024, 1, 1), at(2025, 1, 1)), "2024-06": (at(2024, 6, 1), at(2024, 7, 1))}
LISTS = [[], ["red"], ["red", "blue"], ["blue", "x", "y"], ["2024", "green"]]
STORED = {"price": NUMBERS, "word": WORDS, "sold": [True, False], "day": [*DATES], "colours": LISTS}
STORED["mixed"] = [1, 0, True, False, "red", "2024", "2024-06-30", ["red", "x"]]
ASKED = STORED | {"day": [*PERIODS], "colours": WORDS, "tags": WORDS, "rating": [1, 2, 3, 4, 5], "unused": NUMBERS}
ASKED |= {"mixed": [1, 0, True, False, "red", "x", *PERIODS], "folder": ["a", "a/", "a/b", "ab", "b", "a/b/2"]}
ORDERS = {"$lt": operator.lt, "$lte": operator.le, "$gt": operator.gt, "$gte": operator.ge}


def is_number(value):
    return type(value) in (int, float)


def equals(name, value, wanted):
    if wanted is None or value in (None, []):
        return wanted is None and value in (None, [])
    if isinstance(value, list):
        return (wanted.rstrip("/") if name == "folder" else wanted) in value
    if value in DATES:
        return wanted in PERIODS and PERIODS[wanted][0] <= DATES[value][0] < PERIODS[wanted][1]
    return value == wanted and is_number(value) == is_number(wanted)


def satisfies(name, value, tests):
    def holds(test, wanted):
        if test in ORDERS and is_number(wanted):
            return is_number(value) and ORDERS[test](value, wanted)
        if test in ORDERS:
            first, last = PERIODS[wanted][0], PERIODS[wanted][1] - timedelta(microseconds=1)
            bound = first if test in ("$lt", "$gte") else last
            return isinstance(value, str) and value in DATES and ORDERS[test](DATES[value][0], bound)
        if test == "$not":
            return not satisfies(name, value, wanted)
        if test == "$exists":
            return wanted != equals(name, value, None)
        found = [equals(name, value, each) for each in (wanted if isinstance(wanted, list) else [wanted])]
        return all(found) if test == "$all" else any(found) == (test in ("$eq", "$in"))

    return all(holds(*each) for each in (tests if isinstance(tests, dict) else {"$eq": tests}).items())


def meets(image, where):
    def holds(name, given):
        if name == "$not":
            return not meets(image, given)
        if name.startswith("$"):
            found = [meets(image, each) for each in given]
            return {"$and": all(found), "$or": any(found), "$nor": not any(found)}[name]
        return satisfies(name, image.get(name), given)

    return all(holds(*each) for each in where.items())


def drawn_tests(draw, name):
    values = ASKED[name]
    ordered = [each for each in values if is_number(each) or (name in ("day", "mixed") and each in PERIODS)]
    tests = {test: draw.choice([*values, None]) for test in ("$eq", "$ne")}
    tests |= {test: draw.choices([*values, None], k=draw.randrange(9)) for test in ("$in", "$nin")}
    tests |= {"$all": draw.sample(values, 2), "$exists": draw.random() < 0.5}
    tests |= {test: draw.choice(ordered) for test in ORDERS if ordered}
    chosen = dict(draw.sample([*tests.items()], draw.choice([1, 1, 2])))
    return {"$not": chosen} if draw.random() < 0.1 else chosen


def drawn_where(draw, depth=3):
    where = {}
    for name in draw.sample([*ASKED, *(["$and", "$or", "$or", "$nor", "$not"] if depth else [])], draw.choice([1, 2])):
        if name == "$not":
            where[name] = drawn_where(draw, depth - 1)
        elif name.startswith("$"):
            where[name] = [drawn_where(draw, depth - 1) for _ in range(draw.randint(1, 3))]
        else:
            where[name] = draw.choice(ASKED[name]) if draw.random() < 0.2 else drawn_tests(draw, name)
    return where


@pytest.fixture
def rig(tmp_path):
    with Rig(tmp_path) as rig:
        rig.add(clustered(4, 50), IDS)
        yield rig


def label(rig, ids, **labels):
    rig.learn(*(ImageLabelled(id=id_, time=clock.stamp(), **labels) for id_ in ids))


def wanted(rig, where, user="ann"):
    return Filter(where=where, user_hash=rig.library.user_hash(user))


def listed(rig, where, user="ann"):
    return [each.id for each in listings.images(rig.replica, None, 1000, wanted=wanted(rig, where, user)).images]


@pytest.mark.parametrize("seed", range(2))
def test_a_filter_passes_what_plain_python_does_while_fields_change(rig, seed):
    draw = random.Random(seed)
    images = {id_: {"folder": [id_[:end] for end, letter in enumerate(id_) if letter == "/"]} for id_ in IDS}
    for id_ in IDS[::3]:
        images[id_]["rating"] = draw.randint(1, 5)
    rig.rate([("ann", id_, images[id_]["rating"]) for id_ in IDS[::3]] + [("bo", id_, 5) for id_ in IDS[::2]])
    narrowed = 0
    for turn in range(4):
        events = []
        for id_ in draw.sample([*images], 150):
            fields = {name: draw.choice([*STORED[name], None]) for name in draw.sample([*STORED], 4)}
            tags = draw.choice(LISTS)
            images[id_] |= {**fields, "tags": tags}
            events.append(ImageLabelled(id=id_, fields=fields, tags=tags, time=clock.stamp()))
        gone = draw.choice([*images])
        del images[gone]
        rig.learn(*events, ImageDeleted(id=gone, time=clock.stamp()))
        if turn == 1:  # The later changes are made to what a snapshot has held.
            rig.replica.refresh()
            saved = encode(rig.replica.catalog.fields.contents())
            rig.replica.catalog.fields = FieldIndex()
            rig.replica.catalog.fields.restore(decoder(FieldIndex.Contents)(saved))
        for _ in range(100):
            where = drawn_where(draw)
            expected = [id_ for id_, image in images.items() if meets(image, where)]
            assert listed(rig, where) == expected, where
            narrowed += 0 < len(expected) < len(images)
    assert narrowed > 200


@pytest.mark.parametrize("few", [0, 4000], ids=["by the index", "one by one"])
def test_every_ranking_fills_its_page_from_a_narrow_where(rig, monkeypatch, few):
    monkeypatch.setattr("stream_app.ranking.view.FEW", few)
    rig.rate([("ann", IDS[0], 5), ("ann", IDS[199], 1)])
    label(rig, IDS, fields={"price": 50})
    label(rig, IDS[190:195], fields={"price": 5})
    cheap = wanted(rig, {"price": {"$lt": 20}})
    session = rig.searcher.preliminary(Query(image=IDS[0]), 5, None, cheap)
    pages = recommendations(rig.scorer, "ann", 5, 1, cheap), similar(rig.scorer, IDS[0], 5, None, cheap)
    for page in [
        session.page.shown,
        rig.searcher.final(session, 5),
        rig.searcher.rerank(Query(), [*map(Candidate, ["unknown", *IDS])], 24, None, cheap).page.shown,
        rig.scorer.questions("ann", 5, wanted=cheap),
        *([each.image for each in page.results] for page in pages),
    ]:
        assert sorted(page) == sorted(IDS[190:195])


def test_recommendations_hold_rated_images_only_if_the_filter_tests_ratings(rig):
    rig.rate([("ann", IDS[0], 5), ("ann", IDS[60], 4), ("ann", IDS[199], 1), ("bo", IDS[1], 5)])

    def top(where):
        return {each.image for each in recommendations(rig.scorer, "ann", 200, 1, wanted(rig, where)).results}

    assert top({"rating": {"$gte": 4}}) == {IDS[0], IDS[60]}
    assert top({"rating": None}) == top({"price": None}) == {*IDS} - {IDS[0], IDS[60], IDS[199]}


def test_an_image_stays_as_old_as_its_first_addition_unless_its_own_field_says_otherwise(rig):
    since = {"added": {"$gte": clock.to_datetime(clock.stamp()).isoformat()}}
    rig.add(clustered(4, 50)[-2:], [IDS[0], "new"])
    assert listed(rig, since) == ["new"]
    label(rig, ["new"], fields={"added": "1999-05-01"})
    assert (listed(rig, since), listed(rig, {"added": "1999"})) == ([], ["new"])


def test_a_folder_is_found_however_its_accents_are_spelled(rig):
    rig.add(clustered(4, 50)[:2], ["e\u0301te\u0301/1", "\u00e9t\u00e9/2"])
    assert len(listed(rig, {"folder": "\u00e9t\u00e9"})) == len(listed(rig, {"folder": "e\u0301te\u0301"})) == 2


NFC, NFD = "caf\u00e9", "cafe\u0301"
in_each_form = pytest.mark.parametrize("asked", [NFC, NFD], ids=["NFC", "NFD"])


@pytest.fixture(scope="module")
def accented(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("accented")) as rig:
        rig.add(clustered(1, 3), ["nfc", "nfd", "plain"])
        for id_, text in ("nfc", NFC), ("nfd", NFD), ("plain", "cafe"):
            label(rig, [id_], tags=[text], fields={"word": text, "words": [text], "camera": text, text: NFC})
        rig.replica.refresh()
        yield rig


@in_each_form
@pytest.mark.parametrize("field", ["tags", "word", "words", "camera", NFC, NFD])
def test_a_where_is_blind_to_the_unicode_form(accented, field, asked):
    for test in asked, {"$eq": asked}, {"$in": [asked]}, {"$all": [NFC, NFD]}:
        assert listed(accented, {field: test}) == ["nfc", "nfd"]
    for test in {"$ne": asked}, {"$nin": [asked]}:
        assert listed(accented, {field: test}) == ["plain"]


@in_each_form
def test_required_tags_are_blind_to_the_unicode_form(accented, asked):
    assert passing(accented.replica, Filter(tags=[asked])).tolist() == [True, True, False]


@pytest.mark.parametrize("field", ["tags", "word", "words", NFC, NFD])
def test_a_cap_counts_both_unicode_forms_as_one_value(accented, field):
    check_names(accented.replica, "cap", [field], None)
    assert CapCounter(accented.replica, {field: 1}).admit(range(3), 3) == [0, 2]


def test_a_listing_keeps_the_unicode_form_that_was_written(accented):
    assert [each.fields["word"] for each in listings.images(accented.replica, None, 2).images] == [NFC, NFD]


@pytest.mark.parametrize(("first", "second"), [(NFC, NFD), (NFD, NFC)])
def test_of_a_field_named_in_both_forms_the_later_write_is_tested(rig, first, second):
    label(rig, IDS[:2], fields={first: 1})
    label(rig, IDS[:1], fields={second: 2})
    label(rig, IDS[1:2], fields={second: None})
    assert listed(rig, {first: 1}) == []
    assert listed(rig, {first: 2}) == IDS[:1]


# In order, and some only a microsecond apart.
FAR_DATES = [
    "0001-01-01T00:00:00+23:59",
    "0001-01-01T00:00:00",
    "0001-01-01T00:00:00.000001Z",
    "1503-10-01T00:00:00Z",
    "1969-12-31T23:59:59.999999",
    "1970-01-01T00:00",
    "9999-12-30T23:59:59.999999Z",
    "9999-12-31T23:59:59Z",
    "9999-12-31T23:59:59.999998Z",
    "9999-12-31T23:59:59.9999999Z",
    "9999-12-31T23:59:59.999999-23:59",
]


@pytest.fixture(scope="module")
def dated(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("dated")) as rig:
        rig.add(clustered(1, len(FAR_DATES)), FAR_DATES)
        for date in FAR_DATES:
            label(rig, [date], fields={"until": date})
        rig.replica.refresh()
        yield rig


@pytest.mark.parametrize("test", ["$eq", "$ne", "$in", "$nin", "$all", *ORDERS])
def test_dates_of_any_year_compare_to_the_microsecond(dated, test):
    of_lists = {"$in": operator.eq, "$nin": operator.ne, "$all": operator.eq}
    holds = (ORDERS | of_lists | {"$eq": operator.eq, "$ne": operator.ne})[test]
    for place, date in enumerate(FAR_DATES):
        expected = [each for other, each in enumerate(FAR_DATES) if holds(other, place)]
        assert listed(dated, {"until": {test: [date, date] if test in of_lists else date}}) == expected, date


@pytest.mark.parametrize(
    ("period", "start", "end"),
    [("0001", 1, 3), ("0001-01", 1, 3), ("9999", 6, 10), ("9999-12", 6, 10), ("9999-12-31", 7, 10)],
)
def test_the_first_and_the_last_year_month_and_day_are_whole_periods(dated, period, start, end):
    assert listed(dated, {"until": period}) == FAR_DATES[start:end]
    assert listed(dated, {"until": {"$gt": period}}) == FAR_DATES[end:]


def test_a_cap_counts_a_far_date_with_its_own_day(dated):
    assert CapCounter(dated.replica, {"until": 1}).admit(range(len(FAR_DATES)), 99) == [0, 1, 3, 4, 5, 6, 7, 10]


def test_a_full_day_has_no_room_to_its_last_microsecond(dated):
    places = CapCounter(dated.replica, {"until": 1})
    places.admit([7], 1)
    assert (~places.open()).nonzero()[0].tolist() == [7, 8, 9]


def test_a_boost_lifts_a_far_date_and_not_its_neighbours(dated):
    boosts = Boosts(dated.replica, Filter(boosts=[Boost({"until": FAR_DATES[8]}, 1)]))
    assert boosts.of(np.arange(len(FAR_DATES))).nonzero()[0].tolist() == [8]


def nested(depth):
    return {"$not": nested(depth - 1)} if depth else {"price": 1}


@pytest.mark.parametrize(
    ("where", "error"),
    [
        ({"price": {"$le": 1}}, r"where.price.\$le: there is no such operator"),
        ({"price": {"lt": 1}}, "where.price.lt: there is no such operator"),
        ({"$xor": []}, "no such operator"),
        ({"price": {}}, "give a condition"),
        ({"$or": [{"price": 1}, {}]}, r"where.\$or\[1\]: it cannot be \{\}"),
        ({"$and": []}, "one condition or more"),
        ({"$not": [{"price": 1}]}, "give a condition"),
        ({"price": {"$lt": "20"}}, "give a number, or a date"),
        ({"price": {"$lt": None}}, "give a number, or a date"),
        ({"price": {"$gt": True}}, "give a number, or a date"),
        ({"price": {"$ne": "5"}}, "no image has a text there; compare it with a number"),
        ({"price": {"$nin": [5, True]}}, "no image has a boolean"),
        ({"price": {"$not": {"$gt": "2024"}}}, "no image has a date"),
        ({"price": {"$in": 5}}, "give a list"),
        ({"price": {"$exists": 1}}, "true or false"),
        ({"price": 10**400}, r"over 2\^53"),
        ({"added": {"$gte": "2024-02-30"}}, "or a date"),
        ({"added": {"$gte": 2024}}, "compare it with a date"),
        ({"added": {"$ne": "yesterday"}}, "compare it with a date"),
        ({"tags": ["a", "b"]}, r"\$in or \$all"),
        ({"tags": {"$ne": 1}}, "compare it with a text"),
        ({"folder": {"$ne": 2024}}, "compare it with a text"),
        ({"rating": {"$ne": "5"}}, "compare it with a number"),
        ({"flaws": {"$ne": "ugly"}}, "'ugly' is not a flaw"),
        ({"prcie": {"$ne": 5}}, "where.prcie: no image has this field; write 'price'"),
        ({"Price": {"$nin": [5]}}, "write 'price'"),
        ({"$nor": [{"prices": {"$gt": 5}}]}, "write 'price'"),
        ({"$not": {"tag": "private"}}, "write 'tags'"),
        (nested(8), "nested over 8 deep"),
        ({"$or": [{"price": 1}] * 101}, "over 100 tests"),
        ({"price": {"$in": [1] * 10_001}}, "over 10,000 values"),
    ],
)
def test_a_where_that_makes_no_sense_is_refused(priced, where, error):
    with pytest.raises(InvalidInputError, match=error):
        listed(priced, where)


@pytest.mark.parametrize(
    "where",
    [
        {"sold": {"$ne": True}},
        {"price2": {"$ne": 5}},
        {"$or": [{"prize": {"$ne": "gold"}}, {"prize": {"$exists": False}}]},
    ],
)
def test_a_field_that_no_image_has_yet_may_be_negated(priced, where):
    assert listed(priced, where) == IDS[:4]


def test_a_rating_is_nobodys_without_a_user(priced):
    with pytest.raises(InvalidInputError, match="give `user`"):
        listings.images(priced.replica, None, 5, wanted=Filter(where={"rating": None}))


@pytest.fixture(scope="module")
def priced(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("priced")) as rig:
        rig.add(clustered(2, 2), IDS[:4])
        label(rig, IDS[:2], fields={"price": 5})
        yield rig
