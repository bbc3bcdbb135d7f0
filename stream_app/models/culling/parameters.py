"""The numbers of culling, and where each came from. "By hand" means that no search for the value is on record."""

from stream_app.core.records import Record


class CullingParameters(Record, frozen=True, kw_only=True):
    """The hand-set numbers that group a shoot's frames and choose among them."""

    # Grouping. Distances are shares of that between unrelated frames of the shoot, so they suit any encoder.
    # By hand: the quantile of all cosine distances that counts as unrelated, and the least that it can be.
    unrelated_quantile: float = 0.75
    least_unrelated: float = 0.05
    # A bound on cost: about so many frames are sampled for that quantile.
    sampled_frames: int = 1000
    # A bound on cost: a frame is compared with so many before it.
    recent_frames: int = 500
    # By hand: a frame joins a burst within so many seconds of one of its frames if it is within this distance of it.
    burst_limits: tuple[tuple[float, float], ...] = ((2, 0.7), (30, 0.4))
    # By hand: frames whose outlines differ in at most so many bits are at most this far apart.
    alike_bits: int = 14
    alike_distance: float = 0.5
    # By hand: the distance within which a frame joins a burst where a time is unknown.
    untimed_burst_distance: float = 0.3
    # By hand: a frame may be this many times as far from its burst's first frame.
    first_frame_slack: float = 1.5
    # By hand: the distance at which scenes part.
    scene_distance: float = 0.6
    # By hand: the seconds that add 1 to a distance between scenes, and the most that time can add.
    scene_break_seconds: float = 1800
    most_time_distance: float = 0.4

    # A bound on memory: scenes are found among at most so many consecutive bursts at a time.
    most_linked: int = 2000

    # Brackets and panoramas.
    # By hand: the fewest frames of either, and the most seconds between a bracket's, beyond their exposures.
    least_set: int = 3
    bracket_seconds: float = 2
    # By hand: a bracket's least step in stops, by bias and by settings. Automatic exposure wanders by less than a stop.
    least_bias_step: float = 0.25
    least_settings_step: float = 0.9
    # By hand: the seconds between a panorama's frames. Faster ones follow a moving subject.
    panorama_seconds: tuple[float, float] = (0.5, 60)
    # By hand: the side of the thumbnails that are slid over each other, and the shift as a share of it.
    layout_side: int = 48
    panorama_shift: tuple[float, float] = (0.2, 0.8)
    # By hand: the most that a frame drifts across the sweep, and the least correlation of the overlap.
    panorama_drift: float = 0.1
    least_overlap_match: float = 0.75

    # Choice. Costs are in steps of a five-star scale, and faults in halvings of detail.
    # A riding show's bursts, whose sharp frames differ by less: taste chooses only among the frames whose faults are
    # within this of their burst's least.
    fault_tolerance: float = 0.3
    # By hand: the cost of a halving of detail beside the burst's best frame.
    fault_cost: float = 1.5
    # By hand: what a frame that seems blurred costs beyond a repeat of a scene.
    blur_cost: float = 2
    # By hand: the cost of the first pick from the frame's scene. It grows with the logarithm of the picks.
    repetition_cost: float = 0.5
    # By hand: the shoot is cut into as many stretches as there are picks, and each pick from a stretch costs this.
    stretch_cost: float = 0.5
    # Larger than any score, so that every scene has a pick before any has two, and then every burst.
    same_scene_cost: float = 50
    same_burst_cost: float = 100


CULLING = CullingParameters()
