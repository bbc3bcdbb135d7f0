"""The numbers of search that are not learned, and where each came from.

"The paper" is Cheung and Chan's. "By hand" means that no search for the value is on record. The numbers marked
"Corel-5k" were chosen with simulated searchers on that set, so figures on it flatter them. Those of relevance, of the
preliminary page and of merging saw only its 25 classes with even numbers.
"""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Literal, NamedTuple

from stream_app.core.records import Record

QueryKind = Literal["image", "text", "taste"]
"""What a direction stands for, which decides how widely the index must look."""


class Pull(NamedTuple):
    """What the codes add to an image's relevance, where the likeness of a first page is 1.

    It gains for being like their `mean` and for their `support`, and loses a `refusal` for being in any code. One
    stranger's support counts in full from a likeness of `believed_from`. Support and refusal are halved
    when the likeliest code has as many votes as the `doubt`.
    """

    mean: float
    support: float
    refusal: float
    believed_from: float
    doubt: float


class RetrievalParameters(Record, frozen=True, kw_only=True):
    """The hand-set numbers of the label codes and of the two pages of a search."""

    # Learning codes.
    # Corel-5k: what a passed-over image takes from the evidence for a merge, where a shared image adds 1.
    pass_penalty: float = 0.17
    # Corel-5k: the evidence for a merge must grow as this power of the smaller code's credit.
    merge_evidence_power: float = 0.37
    # Corel-5k: how many passed-over images one rejection counts as.
    rejection_weight: float = 3.0
    # A bound on cost: the merges that one selection can set off.
    merges_per_selection: int = 3
    # Bounds on cost: a code keeps its number in a merge if it has this many times its partner's members, and so
    # many more, since its members would otherwise all have to move.
    much_larger_ratio: int = 2
    much_larger_margin: int = 20
    # A bound on cost: the nearest images whose codes count as near to a query or to another code.
    neighbourhood: int = 100
    # Corel-5k: while there are no more codes than this, each of them counts as near.
    few_codes: int = 16
    # A bound on cost: a code's best members, which alone are candidates for a page.
    core_size: int = 200
    # A bound on cost: an image in more codes is no evidence that they are alike, and votes for only so many.
    most_codes_per_image: int = 32
    # A bound on cost: the texts and uploaded pictures that a code keeps.
    most_queries_per_code: int = 200
    # A bound on cost: the people who are known by number for each member.
    most_backers: int = 32
    # By hand: codes of so many people each are not merged on one person's word.
    guarded_from: int = 4
    # By hand: picks for the same words mean the same thing if their mean has this cosine with the code's.
    same_meaning_cosine: float = 0.3

    # Lessons.
    # Bounds on cost: the people whose lessons count for one query, the sessions in a lesson, and its images.
    people_per_query: int = 50
    sessions_per_lesson: int = 16
    images_per_lesson: int = 500
    passes_per_lesson: int = 50
    # By hand: a pick of the first result says so much less than one far down, and half as much less at this place.
    first_place_bias: float = 0.5
    bias_half_place: float = 4.0
    # By hand: an image that was read past, where a rejection is 1.
    passed_weight: float = 0.15
    # By hand: what full agreement is worth, in units of a first page's likeness or of the span of a site's own hits.
    agreement_weight: float = 5.0

    # By hand: what a searcher's own pick is worth, which is more than all else together.
    own_weight: float = 10.0

    # Which codes a session means.
    # Corel-5k: the nearest images that vote for codes. The nth of them has a share of 1 / (n + offset).
    voting_neighbours: int = 20
    voting_rank_offset: int = 2
    # Corel-5k: the vote of the code whose mean lies nearest, where the query and each pick have 1.
    mean_vote: float = 0.25
    # By hand: what is left of the votes for a code that one stranger has made alone, until a pick confirms it.
    lone_vote: float = 0.3
    # By hand: the votes for a code whose name is searched for, and what its images gain.
    name_weight: float = 4.0
    # Corel-5k: the likeliest codes that support a page, and the power of its relative weight to which each is believed.
    pooled_codes: int = 10
    belief_power: float = 0.5

    # Relevance.
    # Corel-5k: what the codes add on a page that has only the query to go on, and on one that has picks too.
    before_picks: Pull = Pull(mean=0.8, support=1.1, refusal=0.3, believed_from=0.8, doubt=1.0)
    after_picks: Pull = Pull(mean=0.7, support=2.7, refusal=0.6, believed_from=0.1, doubt=0.45)
    # Corel-5k: the most that one stranger's pick has of that support.
    lone_support: float = 0.7
    # Corel-5k: the votes for no direction, and the credit for no code, which keep a little evidence from counting much.
    direction_doubt: float = 0.5
    member_doubt: float = 0.4
    # Corel-5k: how far negatives push, against the examples' pull of 1, and the zeros that their mean is taken with.
    negative_weight: float = 0.4
    negative_shrinkage: int = 2
    # The paper's page of 24: the results whose mean likeness is the unit of relevance.
    first_page: int = 24
    # A bound on cost: the nearest images that are ranked, beside the codes' members.
    nearest_candidates: int = 200
    # By hand: the best matches of a text, or of the caller's own search, that show where it lies among the images.
    best_matches: int = 8

    # The preliminary page.
    # By hand: the results that a person judges a search by. Nothing is explored among them.
    first_screen: int = 8
    # Corel-5k: at most one result in so many is from set B, and one in so many a probe. The paper has 3 and no probes.
    set_b_one_in: int = 2
    probes_one_in: int = 6
    # Corel-5k: a code is probed while its rank by content, times the square of this offset plus its passes, is
    # below the limit.
    probe_pass_offset: int = 2
    probe_limit: int = 70
    # Corel-5k: the least cosine of a probe's code with the query. One that is less alike looks like a wrong result.
    least_probe_cosine: float = 0.05

    # Taste in search.
    # By hand: at a weight of 1, a step of a five-star scale makes up for this share of a first page's relevance,
    taste_in_relevance: float = 0.05
    # which is about this share of the span from a page's first result to its last.
    taste_in_span: float = 0.2


class Reach(NamedTuple):
    """How widely a search looks: this `share` of the lists, and `fewest` images at least, for a `shortlist`.

    Under a filter that passes one image in n, the share is multiplied by n to the power of `growth`.
    """

    share: float
    fewest: int
    shortlist: int
    growth: float = 0.5


class IndexParameters(Record, frozen=True, kw_only=True):
    """The hand-set numbers of the vector index. They trade recall against cost."""

    # By hand, but for an image's fewest and a taste's share and growth, which were chosen for a recall of 0.98 among
    # blends of Corel-5k. An image's neighbours are in few lists. A taste or a text points across them all, and a
    # text's matches differ by little.
    reach: Mapping[QueryKind, Reach] = MappingProxyType(
        {
            "image": Reach(share=0.05, fewest=8000, shortlist=250),
            "taste": Reach(share=0.2, fewest=150_000, shortlist=700, growth=0.25),
            "text": Reach(share=0.2, fewest=150_000, shortlist=2000),
        }
    )
    # By hand: beyond `nearest_candidates`, of which only the first are shown, a shortlist is so many times the count.
    shortlist_per_result: int = 2
    # By hand: while a filter leaves less than this share of a shortlist, the search grows this many times wider.
    least_filled: float = 0.75
    widening: int = 3
    # Measured at 768 dimensions: scanning this many entries takes as long as scoring one image exactly.
    scanned_per_scored: int = 30
    # A bound on cost: so many of the entries that pass a filter tell which lists hold them.
    sampled_entries: int = 20_000
    # A bound on cost: from this many images on, they are sorted into lists, and only the likeliest are scanned.
    listed_from: int = 40_000
    # By hand: the number of lists is this many times the root of the number of images.
    lists_per_root: int = 3
    # Bounds on the cost of a build: the lists, the images that k-means sees for each, and its rounds.
    most_lists: int = 1024
    training_per_list: int = 32
    training_rounds: int = 5
    # By hand: the index is built again when the library's centre has moved this far, when the library is this
    # many times as large, or when there are this many entries for each image.
    stale_centre: float = 0.1
    outgrown: int = 6
    most_entries_per_image: int = 2
    # By hand: narrow vectors are spread over this many dimensions, so that their quantised form has enough bits.
    narrowest: int = 256


RETRIEVAL = RetrievalParameters()
INDEX = IndexParameters()
