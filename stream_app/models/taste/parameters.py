"""The numbers of the taste model that are not learned, and where each came from.

"The paper" is Nguyen and Kelle's. "By hand" means that no search for the value is on record. Ratings are on the
standard scale of -2 to 2. The strength of a prior is the number of observations that it counts as.
"""

from stream_app.core.records import Record


class TasteParameters(Record, frozen=True, kw_only=True):
    """The hand-set numbers of the three layers and of what is built on them."""

    # A rule of privacy: with fewer raters, a shared model would tell each of them what the others have rated.
    fewest_raters: int = 5

    # By hand: the rating that layer 3 takes a frame for which the user has swapped in while culling.
    kept_rating: float = 1.0
    # By hand: how far above its shared score a clicked image is taken to be. A bound on cost: the clicks that count.
    click_lift: float = 0.5
    solved_clicks: int = 100

    # The prior for taste.
    # Chosen on Vessel: the length of the prior mean of the weights, and the variance of the gain on it.
    appeal_strength: float = 3.0
    appeal_gain_variance: float = 0.5

    # Layer 1: shared.
    # By hand: the prior variances of a weight, of an image's effect and of a rating. Each M step estimates them.
    shared_weight_variance: float = 0.3
    shared_effect_variance: float = 0.05
    shared_noise_variance: float = 0.6
    # By hand: the strength of the first two of those priors, and of the third.
    shared_prior_strength: int = 2
    shared_noise_strength: int = 4
    # Bounds on cost: the images that those variances are estimated from, and the fixed-point steps in an M step.
    shared_variance_images: int = 600
    shared_variance_steps: int = 2
    # A bound on cost: the most rated images that an M step fits the weights to.
    fitted_images: int = 20_000
    # A bound on cost: the images with the largest effects, which join the candidates of every recommendation.
    favourites: int = 300
    # Bounds on cost: the relative residual at which conjugate gradients stop, and the most steps that they take.
    ridge_tolerance: float = 1e-3
    ridge_steps: int = 40

    # Layer 2: topics.
    # By hand; the paper has a topic for each user with enough ratings. Stored rows have this many columns.
    topics: int = 12
    # The paper's A, the Dirichlet prior on a user's topics. The value is set by hand.
    topic_prior: float = 0.1
    # The paper's K, the ratings that a user needs to seed a topic. The value is set by hand.
    founder_ratings: int = 20
    # By hand: the ridge penalty on a topic's weights.
    topic_penalty: float = 4.0
    # A bound on cost: the rounds in which a user's topic distribution is inferred.
    theta_steps: int = 20
    # By hand: the prior on `Topics.worth`, which is then measured on held-out users, and the most that it can be.
    worth_mean: float = 0.75
    worth_variance: float = 0.1
    most_worth: float = 1.25

    # Factors, which layer 3 takes as further features.
    # Chosen on one split each of OASIS and Vessel: their number, the prior variances of a weight and of an image's
    # effect, and the share of the variance of the panel's places that layer 3 expects of a user's.
    factors: int = 16
    factor_weight_variance: float = 0.003
    factor_effect_variance: float = 0.002
    place_variance_share: float = 0.4
    # By hand: the standard deviation of a factor's loadings below which it starts afresh.
    unused_factor_spread: float = 0.005
    # By hand: the ratings that a rater needs to join the panel that the factors are learned from.
    member_ratings: int = 5
    # Bounds on cost: the panel's raters and ratings, and its most rated images, which alone have effects.
    panel_raters: int = 1000
    panel_ratings: int = 120_000
    factored_images: int = 1000
    # Bounds on cost: the rounds of EM in an M step, and in the first that has factors.
    factor_rounds: int = 1
    first_factor_rounds: int = 6

    # Layer 3: personal.
    # By hand: the prior variances of a user's coefficients and of a rating. Each M step estimates them.
    offset_variance: float = 0.2
    gain_variance: float = 0.1
    leanings_variance: float = 0.2
    weights_variance: float = 0.3
    noise_variance: float = 0.5
    # By hand: the variance between users of what a flaw costs. It is wide, so that a few ratings can reverse a cost.
    care_variance: float = 1.0
    # By hand: a flaw is named as a reason once it costs this much.
    marked_flaw_cost: float = 0.2
    # By hand: a photo whose flaws cost this much is asked about last.
    unasked_flaw_cost: float = 0.5
    # By hand: the strength of those priors when the population's variances are estimated.
    diversity_strength: int = 2
    # By hand: the strength of the population's variances, in that order, when one user's are estimated.
    population_strength: tuple[int, ...] = (4, 4, 4, 4, 10)
    # By hand: the variance of the leanings of a user who may belong wholly to any one topic.
    widest_leanings: float = 1.0
    # By hand: the strength of the prior of zero in the E step's quick estimate of a user's offset.
    offset_strength: int = 3
    # Bounds on cost: the newest ratings that a user's variances are estimated from, and the fixed-point steps.
    personal_variance_ratings: int = 200
    personal_variance_steps: int = 3
    # A bound on cost: the newest ratings that layer 3 is solved from. The older ones still teach layers 1 and 2.
    solved_ratings: int = 4000

    # Changes of taste.
    # By hand: the log Bayes factor that a change needs, and the fewest ratings on each side of it.
    change_log_odds: float = 9.0
    change_side_ratings: int = 4
    # By hand: the strength of the prior that a user's variances are as large as the population's.
    change_scale_strength: int = 4
    # By hand: what a change adds to the variance of the gain, as the new taste may be the reverse of everyone's.
    change_gain_variance: float = 1.0
    # A bound on cost: the ratings that one test for a change looks at.
    change_examined_ratings: int = 128

    # Likes.
    # By hand: the negatives that each like needs.
    negatives_per_like: int = 2
    # By hand: how many of a user's showings, for each of their likes, may stand in for those in layer 3.
    showings_per_like: float = 0.25
    # By hand: stronger than `topic_penalty`, as topics would otherwise learn which images a user was shown.
    topic_penalty_on_likes: float = 40.0
    # By hand: the powers of the share of a history that the user gave, and that was not sampled, which scale
    # the variance of the gain and the weight of each rating.
    given_gain_power: int = 2
    given_weight_power: float = 0.5
    # A bound on cost: the unrated images that stand for all negatives in an M step.
    background_images: int = 20_000

    # Reasons and descriptions.
    # A bound on cost: the user's newest ratings that are traced through the shared layer, and as many other images.
    traced_images: int = 300
    # A bound on cost: the images of the library, and of the user's ratings, that words are chosen from.
    described_images: int = 2000
    # By hand, on Corel-1k: a word fits an image from this cosine on, if that is so far above the library's mean.
    word_cosine: float = 0.05
    word_margin: float = 0.025
    # By hand: the rated images that a word must fit.
    word_ratings: int = 2
    # By hand: the most words, and how far a word's images must lead, in steps and as a share of the first word's lead.
    words: int = 4
    word_lead: float = 0.15
    word_share: float = 0.5

    # Variety and questions.
    # By hand: with this power, a cosine of 0.97 costs 1.5 steps of a five-star scale, 0.9 costs 0.6, and 0.7 0.06.
    crowding_power: int = 8
    # By hand: the cosine that an exact copy counts as, which keeps its cost finite.
    crowding_cosine_limit: float = 0.999
    # A bound on cost: the images that questions are chosen from.
    question_pool: int = 600

    # A showcase of the best, in steps of a five-star scale.
    # By hand: what a person's own high rating gains on a prediction, and the prediction's share beside that rating.
    own_word_bonus: float = 1.0
    rated_prediction_share: float = 0.1
    # By hand: what a pick costs an image of the very same subject, and one taken within so many seconds of it.
    same_subject_cost: float = 0.5
    same_day_cost: float = 0.15
    same_day_seconds: float = 8 * 3600


TASTE = TasteParameters()
