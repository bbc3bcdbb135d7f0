"""The numbers of search that are not learned, and where each came from.

"The paper" is Cheung and Chan's. "By hand" means that no search for the value is on record. The numbers marked
"Corel-5k" were chosen with simulated searchers on that set with SigLIP, beside a check on pixels of handwritten digits,
and those marked "Flickr8k" on its descriptions, so figures on those sets flatter them.
"""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Literal, NamedTuple

from stream_app.core.records import Record

QueryKind = Literal["image", "text", "taste", "interest", "leaning"]
"""What a direction stands for, which decides how widely the index must look.

An interest and a leaning are an image and a taste of which the feed needs some good matches, and not the very best.
"""


class RetrievalParameters(Record, frozen=True, kw_only=True):
    """The hand-set numbers of the label codes and of the two pages of a search.

    Relevance is in units of the first page's mean likeness, so that a number means the same with any encoder.
    """

    # Learning codes.
    # Corel-5k: what passing an image over says against it, where a rejection says 1.
    pass_weight: float = 0.2
    # Corel-5k: how much what is said against an image counts, where what is said for it counts 1.
    dissent_weight: float = 0.4
    # Corel-5k: the net agreement that merges two codes, over this power of the smaller one's size.
    merge_threshold: float = 0.16
    merge_power: float = 0.7
    # Corel-5k: a pick is doubted if it is this many times as far from the session's other images as is usual there.
    outlier_ratio: float = 1.25
    # By hand: between codes of so many people each, one person vouches for one shared image at most.
    # It also takes about so many to halve the doubt in an image that does not look like the query, and a code of
    # twice as many sessions leaves slips out of its list.
    crowd: int = 4
    # By hand: picks for the same words mean the same thing if their means have this cosine.
    same_meaning_cosine: float = 0.3

    # Relevance.
    # Corel-5k: what a sure member of a sure code gains. It is twice as much once the session has picks.
    support: float = 4.0
    # Corel-5k: the likeness from which one stranger's pick counts in full.
    plausible_likeness: float = 0.55
    # By hand: how far from a typical result toward the query itself an image must lie to be its twin.
    twin_nearness: float = 0.6
    # Corel-5k: the most that an image of a preliminary page loses for following others of its code.
    repetition_cost: float = 0.35
    # By hand: what the agreement of everyone who saw an image for this query is worth, and the unseen viewers who
    # are added to them, so that about five people can lift an unrelated image onto the page.
    agreement_weight: float = 3.0
    agreement_doubt: int = 8
    # By hand: what a searcher's own pick or a code's name is worth, which is more than all else together.
    own_weight: float = 10.0
    # Flickr8k: what the cosine of a text with those that found an image is worth, and how much of it is put down to
    # chance.
    words_weight: float = 2.4
    words_margin: float = 0.01
    # By hand: at a weight of 1, a step of a five-star scale makes up for this share of a first page's relevance,
    taste_in_relevance: float = 0.05
    # which is about this share of the span from a page's first result to its last.
    taste_in_span: float = 0.2
    # By hand: the best matches of a text, or of the caller's own search, that show where it lies among the images.
    best_matches: int = 8
    # The paper's page.
    first_page: int = 24

    # Bounds on cost.
    # The nearest images that are ranked, and the best members of each code beside them.
    candidates: int = 200
    # The codes that an image votes for, and that support a page.
    most_codes: int = 10
    # The sessions of a code that is still grouped afresh.
    largest_revisited: int = 1024
    # The last people who count for a query, each one's last sessions with it, and their picks that lead it.
    remembered: int = 64
    images_per_lesson: int = 500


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
            "interest": Reach(share=0.01, fewest=3000, shortlist=44),
            "leaning": Reach(share=0.01, fewest=6000, shortlist=80),
            "text": Reach(share=0.2, fewest=150_000, shortlist=2000),
        }
    )
    # By hand: beyond `RETRIEVAL.candidates`, of which only the first are shown, a shortlist is so many times the count.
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
