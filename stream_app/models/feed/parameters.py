"""The numbers of the feed that are not learned, and where each came from.

"Chosen" means by trials on the logs of Amazon's beauty products and of MovieTweetings, or on a simulated site with
Corel-5k's photos. A cost or a bonus is in the ranker's units, which are log odds.
"""

import math

import msgspec

from stream_app.core.interactions import Interaction
from stream_app.core.records import Record

DAY = 86_400


class FeedParameters(Record, frozen=True, kw_only=True):
    """The hand-set numbers of the crowd, the ranker and the page."""

    # By hand: how many likes an interaction counts as.
    strengths: dict[Interaction, float] = msgspec.field(
        default_factory=lambda: {"click": 0.25, "like": 1.0, "save": 1.25, "download": 1.5, "purchase": 2.0}
    )

    # The crowd.
    # Bounds on cost: the newest likes of a user that the crowd knows, and the newest likers of an image.
    likes_per_user: int = 500
    likers_per_image: int = 200
    # Bounds on cost: the user's likes through which neighbours are found, and the neighbours.
    neighbour_seeds: int = 60
    neighbours: int = 100
    # By hand: how many likes ago a like has half its weight among the "recent" ones, and among the "last".
    recent: float = 6.0
    last: float = 1.0
    # By hand: how many places apart two likes may be for one to have come "next", and the part of the recent in that.
    reach: int = 8
    recent_in_next: float = 0.3
    # By hand: what is added to the count of a shared like, and to that of a candidate, before each divides a vote.
    common_from: float = 3.0
    rare_below: float = 10.0
    # Chosen: the vote below which a signal takes no notice of differences.
    least_vote: float = 0.0003
    # The seconds in which a like's part in each measure of popularity halves. The ranker learns which suit the site.
    half_lives: tuple[float, ...] = (DAY / 7, DAY, 7 * DAY, 49 * DAY, math.inf)
    # A bound on cost: the images that are kept as popular this week.
    popular_images: int = 500

    # A user's own likes.
    # A bound on cost: the likes that candidates are compared with, half of them the newest.
    compared_likes: int = 96
    # By hand: a like's weight halves in this many seconds before the user's last, but never falls below the floor.
    interest_half_life: float = 14 * DAY
    interest_floor: float = 0.3
    # Chosen: the mean cosine within an interest, and from an image to a like for it to be of that like's interest.
    interest_cosine: float = 0.3
    # By hand: an interest's share of the page is its weight to this power, so that a binge does not take the page.
    interest_power: float = 0.75
    # By hand: the images of no interest are due as many places as an interest with this strength of likes would be.
    undecided: float = 0.3
    # A bound on cost: the interests whose neighbours are looked up.
    searched_interests: int = 3

    # Bounds on cost: the candidates from each source.
    from_taste: int = 50
    from_each_interest: int = 40
    from_crowd: int = 150
    from_popular: int = 60
    from_new: int = 30
    newest_images: int = 500

    # The ranker.
    # By hand: the precision of the prior on each weight, in users' worth of examples.
    prior_precision: float = 2.0
    # Bounds on cost: the examples that it is fitted to, and the candidates in each that were not liked.
    window: int = 800
    hard_negatives: int = 80
    sampled_negatives: int = 60
    # Chosen: the share of the likes that count as the newest. Examples are cut before them, as far as they go.
    newest_share: float = 0.03
    # Chosen: the chance of liking any one candidate on a whim.
    whim: float = 0.005
    # By hand: with each so many ratings below a like, a user is half as much someone who only likes.
    grading_half_life: float = 2.0
    # By hand: so much counts as one star of a predicted rating, of a boost or of crowding.
    odds_per_star: float = 2.0

    # The page.
    # By hand: a showing or a click keeps an image out for so long. Its cost then halves in the same time.
    held_back: float = 3 * DAY
    held_back_cost: float = 4.0
    # By hand: the cost of an image that is just like one that the user dislikes, and the dislikes compared.
    dislike_cost: float = 10.0
    compared_dislikes: int = 32
    # Chosen: an interest's bonus, times the square of the places that it is short.
    interest_bonus: float = 5.0
    # By hand: the cost of being a near copy of a like or of an image on the page. It halves, and so does crowding,
    # with each such share of people's likes that are near copies of their earlier ones.
    copy_cost: float = 30.0
    copies_half_life: float = 0.005
    # By hand: an image is new for so long, or until it has so many likes. One of each so many places is kept for one.
    new_for: float = 7 * DAY
    new_until_likes: float = 3.0
    places_per_new: int = 8


FEED = FeedParameters()
