"""What an image's likers and buyers also chose, for its product page."""

import numpy as np

from stream_app.core.privacy import ENTRY_PEOPLE
from stream_app.feed.candidates import Crowd
from stream_app.feed.feed import left_out_under
from stream_app.feed.popular import PopularPage, page_of
from stream_app.models.feed.parameters import FEED
from stream_app.ranking.cursors import served
from stream_app.ranking.pipeline import Request, ScoredCandidates, ranked
from stream_app.ranking.view import Filter, View
from stream_app.taste.scores import Person, Scorer
from stream_app.users.activity import Activity
from stream_app.users.people import profile_of


def related(
    scorer: Scorer,
    image: str,
    count: int,
    person: Person = (),
    wanted: Filter | None = None,
    cursor: str | None = None,
) -> PopularPage:
    """A page of the images that this image's likers have chosen, without those that the person knows.

    A score, from 0 to 1, is an image's share of their choices, allowing for its popularity. For a token, three
    likers besides its user must have chosen it.
    """
    replica, catalog = scorer.replica, scorer.replica.catalog
    asker = wanted.asker if wanted else None
    (user, activity), before, crowd = scorer.activity(person), served(cursor), Crowd(replica, asker)
    left_aside = profile_of(replica, asker.user_hash)[0] if asker else user
    scale = replica.library.settings.scale
    key = catalog.required(image)
    images, shares, people = crowd.votes(Activity.liking(key, scale).likes(scale), left_aside)
    scores = shares.mean(1) * np.sqrt(FEED.rare_below / (crowd.popularity(images)[:, -1] + FEED.rare_below))
    view = View(replica, wanted, np.concatenate([key, before, left_out_under(wanted, activity)]))

    def pool(request: Request) -> ScoredCandidates:
        rows = request.view.live(images) & (people >= (ENTRY_PEOPLE if asker else 1))
        return ScoredCandidates(images[rows], scores[rows], star=0)

    page = ranked(view, pool, count)
    return page_of(replica, page, scores[images.searchsorted(page.images)].tolist(), before, count)
