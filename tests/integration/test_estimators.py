import pickle
import re
import threading
from pathlib import Path

import numpy as np
import pytest
from river import evaluate, metrics

from stream_app import LabelCodes, TopicMixture
from stream_app.taste.audiences import user_summary
from tests.rig import clustered

VECTORS = clustered(6, 40, width=24)
STARS = np.array([[5, 5, 1, 1, 3, 3], [1, 3, 5, 3, 5, 1]])


def ratings(users=40, each=25):
    random = np.random.default_rng(0)
    rows = [
        (user, int(image), float(np.clip(random.normal(STARS[user % 2, image // 40], 0.5), 1, 5)))
        for user in range(users)
        for image in random.choice(len(VECTORS), each, replace=False)
    ]
    return [rows[row] for row in random.permutation(len(rows))]


def taught(model):
    for row in ratings():
        model.learn_one(*row)
    return model


def test_the_topic_mixture_agrees_with_the_service(rig):
    model = taught(TopicMixture(VECTORS))
    model.refit()
    rig.add(VECTORS)
    rig.rate(ratings())
    rig.settle()
    for user in 0, 1, "unknown":
        own = [model.predict_one(user, image) for image in range(len(VECTORS))]
        assert np.abs(np.subtract(own, rig.scores(user, range(len(VECTORS))))).mean() < 0.05
    pairs = {
        (
            max(posterior := model.posterior(user), key=posterior.get),
            np.argmax(user_summary(rig.replica, str(user)).topics),
        )
        for user in range(40)
    }
    assert len(pairs) == len(model.topics) == 2


def test_label_codes_agree_with_the_service(rig):
    model = LabelCodes(VECTORS)
    rig.add(VECTORS)
    random = np.random.default_rng(0)
    for query in random.choice(len(VECTORS), 60, replace=False).tolist():
        user = f"user {query % 7}"
        session = rig.search(query, user=user)
        page = model.preliminary(query, user)
        assert set(page) == set(map(int, session.page.shown))
        picks = [image for image in page if image // 40 == query // 40 and random.random() < 0.5][:4]
        final = model.final(query, picks, user=user)
        assert len(set(final) - set(map(int, rig.select(session, picks)))) <= 1, "the service keeps 16 bits of a vector"
        model.learn_one(query, picks, user=user)
    served = [{int(image): confidence for image, confidence in code.items()} for code in rig.codes().values()]
    assert sorted(model.codes.values(), key=sorted) == sorted(served, key=sorted)


def test_a_pickle_keeps_what_was_learned_and_a_clone_only_the_parameters():
    threads = threading.active_count()
    mixture = taught(TopicMixture(VECTORS, max_topics=1))
    codes = LabelCodes(VECTORS, n=5, support=0)
    codes.learn_one(0, [1, 2])
    assert pickle.loads(pickle.dumps(mixture)).predict_one(0, 3) == mixture.predict_one(0, 3)
    assert pickle.loads(pickle.dumps(codes)).codes == codes.codes == {1: {1: 1, 2: 1}}
    assert (mixture.topics, mixture.clone().max_topics, mixture.clone().predict_one(0, 3)) == ({0: 1}, 1, 3)
    assert (codes.clone().codes, len(codes.clone().preliminary(0))) == ({}, 5)
    assert threading.active_count() == threads


def test_both_work_in_progressive_validation():
    stream = [({"user": user, "item": image}, rating) for user, image, rating in ratings()]
    assert evaluate.progressive_val_score(stream, TopicMixture(VECTORS), metrics.RMSE()).get() < 1

    selections = [(query, {query + 1: True, (query + 100) % 240: False}) for query in range(0, 240, 4)]
    recall = metrics.multioutput.MicroAverage(metrics.Recall())
    assert evaluate.progressive_val_score(selections, LabelCodes(VECTORS, n=39), recall).get() > 0.95


def test_a_higher_threshold_keeps_codes_apart():
    def codes(threshold):
        model = LabelCodes(VECTORS, merge_threshold=threshold)
        model.learn_one(0, [1, 2, 3])
        model.learn_one(4, [3, 2, 5])
        return len(model.codes)

    assert (codes(0.16), codes(5)) == (1, 2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: TopicMixture(VECTORS).learn_one("ann", 0, 7), "outside the scale 1:5"),
        (lambda: TopicMixture(VECTORS).predict_one("ann", "absent"), "'absent' is not among the images"),
        (lambda: TopicMixture(VECTORS, max_topics=40), "from 1 to 12"),
        (lambda: LabelCodes([[np.nan, 1]]), "finite numbers"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_the_docs_page_reproduces_the_papers():
    page = (Path(__file__).parents[2] / "docs/estimators.md").read_text()
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.S)), names)
    assert sorted(names["errors"], key=names["errors"].get) == ["Topics", "Adapt by weight", "Single", "User"]
    assert list(names["search"].codes.values()) == names["TABLE_1"]
