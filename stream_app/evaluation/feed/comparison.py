"""The findings on the feed, from every method's measures."""

from collections.abc import Mapping

import numpy as np

from stream_app.core.arrays import Floats, Mask
from stream_app.evaluation.feed.measures import PAGE, Estimate, Measured, mean_of
from stream_app.evaluation.findings import PRODUCT, Cell, Dots, Finding, Table, shown

FEWEST_USERS = 10
EVERYONE = "All users"

CAPTIONS = {
    "NDCG": f"NDCG@{PAGE}",
    "recall": f"Recall@{PAGE}",
    "coverage": "Coverage: the share of the images that are on any page",
    "novelty": "Novelty, in bits: higher is less popular",
}
PAIRED = "Each user's two pages are compared, and the 95% interval is Student's, over those differences."
PLACES = {"ahead": "ahead of", "within chance": "within chance of", "behind": "behind"}
ANSWERS = {
    "ahead": "Yes, by more than chance explains.",
    "behind": "No: the rival is ahead, by more than chance explains.",
    "within chance": "This log cannot tell: the difference is within chance.",
}


def verdict(difference: Estimate) -> str:
    """
    >>> [verdict(Estimate(value, 0.1)) for value in (0.2, 0.05, -0.2)]
    ['ahead', 'within chance', 'behind']
    """
    if difference.low > 0:
        return "ahead"
    return "behind" if difference.high < 0 else "within chance"


def against_the_best(methods: Mapping[str, Measured], groups: Mapping[str, Mask], caveats: str) -> Finding:
    rival = max((name for name in methods if name != PRODUCT), key=lambda name: methods[name].ndcg.mean())
    ours, theirs = methods[PRODUCT].ndcg, methods[rival].ndcg
    groups = {name: users for name, users in groups.items() if users.sum() >= FEWEST_USERS}
    gains = {name: mean_of((ours - theirs)[users]) for name, users in groups.items()}
    rows = {
        name: [int(users.sum()), float(ours[users].mean()), float(theirs[users].mean()), *_cells(gains[name])]
        for name, users in groups.items()
    }
    gain = gains[EVERYONE]
    result = (
        f"{ANSWERS[verdict(gain)]} Over {len(ours):,} users, NDCG@{PAGE} is {shown(float(ours.mean()))} against "
        f"{shown(float(theirs.mean()))} for {rival}: a difference of {gain.value:+.3f}, with a 95% interval from "
        f"{gain.low:+.3f} to {gain.high:+.3f}."
    )
    return Finding(
        title=f"Does {PRODUCT} beat the best simple rival?",
        method=f"That is the rival with the highest NDCG@{PAGE} on this log. {PAIRED}",
        result=f"{result} {caveats}".strip(),
        table=Table(("group", "users", PRODUCT, rival, "difference", "from", "to", f"{PRODUCT} is"), rows),
        plots=[Dots(f"{PRODUCT}'s NDCG@{PAGE} less that of {rival}", gains, reference=0)],
    )


def against_each(methods: Mapping[str, Measured], settings: str) -> Finding:
    gains = {name: mean_of(methods[PRODUCT].ndcg - each.ndcg) for name, each in methods.items() if name != PRODUCT}
    rivals = {name: verdict(gain) for name, gain in gains.items()}
    parts = [
        f"{words} {', '.join(name for name in rivals if rivals[name] == place)}"
        for place, words in PLACES.items()
        if place in rivals.values()
    ]
    return Finding(
        title="Beside each method",
        method=f"{PAIRED} {settings}",
        result=f"{PRODUCT} is {'; '.join(parts)}.",
        table=Table(
            ("method", "difference", "from", "to", f"{PRODUCT} is"),
            {name: _cells(gain) for name, gain in gains.items()},
        ),
        plots=[Dots(f"{PRODUCT}'s NDCG@{PAGE} less each method's", gains, reference=0)],
    )


def group_measures(title: str, who: str, methods: Mapping[str, Measured], users: Mask) -> Finding:
    """Every measure of every method, among the `users` whom `who` describes."""
    count = np.count_nonzero(users)
    if count < FEWEST_USERS:
        return Finding(title=title, method=f"It needs {FEWEST_USERS} users {who}, and the log has {count}.")
    estimates = {name: each.among(users) for name, each in methods.items()}
    ndcg = {name: own["NDCG"].value for name, own in estimates.items()}
    rival = max((name for name in ndcg if name != PRODUCT), key=ndcg.__getitem__)
    place = _place(methods[PRODUCT].ndcg[users], methods[rival].ndcg[users])
    columns = [column for measure in CAPTIONS for column in (measure, f"{measure} ±")]
    rows = {name: [figure for measure in CAPTIONS for figure in own[measure]] for name, own in estimates.items()}
    return Finding(
        title=title,
        method=f"A page of {PAGE} for each of {count:,} users {who}. Bars and ± are 95% intervals over users. "
        "Two may overlap where the paired difference is clear.",
        result=f"Over {count:,} users, NDCG@{PAGE} is {shown(ndcg[PRODUCT])}, {place} the best rival, "
        f"{rival} at {shown(ndcg[rival])}.",
        table=Table(("method", *columns), rows),
        plots=[
            Dots(caption, {name: own[measure] for name, own in estimates.items()})
            for measure, caption in CAPTIONS.items()
        ],
    )


def _place(ours: Floats, theirs: Floats) -> str:
    return PLACES[verdict(mean_of(ours - theirs))]


def _cells(difference: Estimate) -> list[Cell]:
    return [difference.value, difference.low, difference.high, verdict(difference)]
