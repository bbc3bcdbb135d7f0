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
    # By hand: a frame joins a burst within so many seconds of its last frame if it is within this distance.
    burst_limits: tuple[tuple[float, float], ...] = ((2, 0.7), (30, 0.4))
    # By hand: the same distance where a time is unknown.
    untimed_burst_distance: float = 0.3
    # By hand: a frame may be this many times as far from its burst's first frame.
    first_frame_slack: float = 1.5
    # By hand: the distance at which scenes part.
    scene_distance: float = 0.6
    # By hand: the seconds that add 1 to a distance between scenes, and the most that time can add.
    scene_break_seconds: float = 1800
    most_time_distance: float = 0.4

    # Choice. Costs are in steps of a five-star scale.
    # By hand: the cost of having half the sharpness of the burst's best frame.
    blur_cost: float = 1.5
    # By hand: the cost of the first pick from the frame's scene. It grows with the logarithm of the picks.
    repetition_cost: float = 0.5
    # Larger than any score, so that every scene has a pick before any has two, and then every burst.
    same_scene_cost: float = 50
    same_burst_cost: float = 100

    # Sharpness.
    # By hand: the pixels on the shorter side at which it is measured, and the tiles along each side.
    sharpness_side: int = 768
    sharpness_tiles: int = 6
    # By hand: the smoothing, in pixels, without which the noise of a dim frame would pass for detail.
    sharpness_smoothing: float = 1.0


CULLING = CullingParameters()
