"""The numbers of craft, and where each came from.

"By hand" means that no search for the value is on record. "OASIS" means that it was read off that set's photos, and
one shoot of synthetic defects made from them.
"""

import msgspec

from stream_app.core.records import Record


class CraftParameters(Record, frozen=True, kw_only=True):
    """The hand-set numbers that measure a photo's craft and tell junk."""

    # Measures.
    # By hand: the most pixels on the longer side at which a photo is measured, and the tiles along each side.
    side: int = 768
    tiles: int = 8
    # The side that `decode` is asked for. It gives twice that or more, and it is what the default encoder asks for.
    decoded_side: int = 224
    # By hand: the smoothing of fine detail in pixels, and the reduction at which detail counts as coarse.
    smoothing: float = 1.0
    coarse_reduction: int = 3
    # By hand: the coarse detail, as a share of the highlights' level, below which a tile has nothing to judge by.
    faint_detail: float = 0.006
    # OASIS: the least grey level that this share is taken of, as rounding and compression leave detail of their own.
    least_highlights: float = 128
    # By hand: the tiles that must be sharp for a photo to have something in focus.
    sharp_tiles: int = 3
    # By hand: the quantile of the grey levels that stands for the highlights, and the level at which a channel clips.
    highlight_quantile: float = 0.995
    clipping_level: int = 250
    # Synthetic defects of Corel and Vessel, against the spread within the bursts of a riding show: the fine and the
    # coarse smoothing of an outline, the power of its energy by which it counts, and the spreads of a small and a
    # large subject about the middle, as shares of the frame.
    outline_smoothings: tuple[float, float] = (0.6, 2.5)
    boldness: float = 1.5
    subject_spreads: tuple[float, float] = (0.08, 0.18)
    # By hand: the same spread within a face's portrait, and the share of all outlines that each direction starts with.
    face_spread: float = 0.3
    direction_prior: float = 0.03
    # By hand: a face is a main one if it has this share of the largest one's width.
    main_face: float = 0.5

    # Faults, in stops: halvings of detail, or of light.
    # By hand: the share of the sharpest parts in a frame's blur, beside its subject.
    focus_share: float = 0.2
    # CEW and UTKFace: three open eyes in four have this height over their width. By hand: the cost of each 1 less.
    open_eye: float = 0.3
    blink_cost: float = 7
    # By hand: highlights under this share of white are dark, and a mean over this one is pale.
    dim_highlights: float = 0.8
    pale_mean: float = 0.6
    # By hand: the cost of a stop of light beside a halving of detail, and the stops that a wholly clipped frame costs.
    exposure_weight: float = 0.4
    clipping_stops: float = 6
    # By hand: shake or a missed subject is named if it costs this many times what defocus does.
    narrow_fault_ratio: float = 1.3
    # Three shoots made from OASIS: a frame seems blurred if its focus and its strongest edges are both below these.
    doubtful_focus: float = -0.6
    doubtful_edges: float = -1.2

    # Flaws in scores, in steps of a five-star scale.
    # By hand: what each costs before a person has rated. Darkness costs nothing, as night scenes are dark.
    flaw_costs: dict[str, float] = msgspec.field(
        default_factory=lambda: {
            "blurred": 1.0,
            "dark": 0.0,
            "overexposed": 0.25,
            "worse frame of a burst": 1.0,
            "screenshot": 1.5,
            "document": 1.5,
            "accident": 2.0,
        }
    )
    # By hand: a cost begins to fade when the first share of a library has the flaw, and is gone at the second.
    usual_flaw_shares: tuple[float, float] = (0.3, 0.6)

    # Junk.
    # OASIS: the focus below which nothing in a photo is sharp, and that below which a photo is soft.
    blurred_focus: float = -1.2
    soft_focus: float = -0.9
    # OASIS and Debian's wallpapers: the strongest edges are blurred below the first, and mere grain above the second.
    blurred_edges: float = -1.7
    grainy_edges: float = 0.5
    # Debian's wallpapers: below this focus, which no mist reached, the edges have no say.
    hopeless_focus: float = -1.8
    # OASIS: how much nearer a photo must be to a description of junk than to any of a photo, in cosine.
    junk_margin: float = 0.03
    # Debian's wallpapers: the same for an accident, whose descriptions come near to mist and dusk.
    accident_margin: float = 0.045
    # By hand: what being a drawn PNG file adds to a screenshot's margin.
    file_evidence: float = 0.03
    # By hand: the share of neighbouring pixels that are exactly equal in a drawn picture. A sensor's noise prevents it.
    drawn_flatness: float = 0.6
    # By hand: paper has every channel above this share of the highlights.
    paper_level: float = 0.85
    # OASIS: the share of a frame that paper must fill, and what that adds to a document's margin.
    paper_share: float = 0.2
    paper_evidence: float = 0.025


CRAFT = CraftParameters()
