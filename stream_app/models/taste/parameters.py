"""The numbers of the taste model that are not learned, and where each came from.

"The paper" is Nguyen and Kelle's. "By hand" means that no search for the value is on record. Ratings are on the
standard scale of -2 to 2. The strength of a prior is the number of observations that it counts as.
"""

from stream_app.core.records import Record


class TasteParameters(Record, frozen=True, kw_only=True):
    """The hand-set numbers of the three layers and of what is built on them."""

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
    # Bounds on cost: the users that an M step holds out to measure how far people stray, and their newest ratings.
    held_out_users: int = 128
    held_out_ratings: int = 64
    # A bound on cost: the most rated images that an M step fits the weights to.
    fitted_images: int = 20_000
    # A bound on cost: the images with the largest effects, which join the candidates of every recommendation.
    favourites: int = 300
    # Bounds on cost: the relative residual at which conjugate gradients stop, and the most steps that they take.
    ridge_tolerance: float = 0.004
    rough_tolerance: float = 0.02  # for the topics, and for the model that is tested on held-out users
    ridge_steps: int = 40
    # By hand: M steps go on while one changes the logarithm of any variance by this much.
    moving_variance: float = 0.25

    # Layer 2: topics.
    # A bound on cost: the most topics. Stored rows have this many columns.
    topics: int = 12
    # Chosen on simulated raters of Corel-5k: the log Bayes factor that founds a topic.
    founding_evidence: float = 2.0
    # By hand: the prior share of people who belong to no topic.
    outsiders: float = 0.05
    # By hand: the strength of the prior that a rater is as noisy as the population.
    own_scale_strength: int = 10
    # Chosen on OASIS: the directions of the features in which topics are sought. More let a topic learn its own people.
    topic_directions: int = 64
    # By hand: the bands of those directions. Each M step estimates the variance between topics in each.
    topic_bands: tuple[int, ...] = (8, 24)
    # By hand: the prior variance of a topic's effect on an image. Each M step estimates it.
    topic_effect_variance: float = 0.02
    # Bounds on cost: the images that have such effects, and the images and steps from which it is estimated.
    topic_images: int = 1000
    topic_variance_images: int = 600
    topic_variance_steps: int = 10
    # By hand: the ratings that a rater needs to join the panel that the topics are learned from.
    member_ratings: int = 5
    # Bounds on cost: the panel's raters and ratings, and the newest ratings of each that place them among the topics.
    panel_raters: int = 1000
    panel_ratings: int = 60_000
    placing_ratings: int = 128
    # Bounds on cost: the images and the steps from which those directions are found.
    basis_images: int = 2000
    basis_steps: int = 3
    # Bounds on cost: the rounds of EM, the gain in the bound at which it stops, and the factor by which a library's
    # events grow between two searches for other topics.
    em_rounds: int = 25
    em_tolerance: float = 0.3
    search_growth: float = 1.1

    # Layer 3: personal.
    # By hand: the prior variances of a user's coefficients and of a rating. Each M step estimates them.
    offset_variance: float = 0.2
    gain_variance: float = 0.1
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
    # By hand: the most steps of that estimate, and the most that is held back of the change in its logarithm.
    diversity_steps: int = 12
    chance_change: float = 0.1
    # By hand: the strength of the population's variances, in that order, when one user's are estimated.
    population_strength: tuple[int, ...] = (4, 4, 4, 10)
    # By hand: the strength of the prior of zero in the E step's quick estimate of a user's offset.
    offset_strength: int = 3
    # Bounds on cost: the newest ratings that a user's variances are estimated from, and the fixed-point steps.
    personal_variance_ratings: int = 200
    personal_variance_steps: int = 3
    # A bound on cost: the newest ratings that layer 3 is solved from. The older ones still teach layer 1.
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
    # By hand: the powers of the share of a history that the user gave, and that was not sampled, which scale
    # the variance of the gain, the topics' part in a score and the weight of each rating.
    given_gain_power: int = 2
    given_topic_power: int = 2
    given_weight_power: float = 0.5
    # A bound on cost: the unrated images that stand for all negatives in an M step.
    background_images: int = 20_000

    # Reasons and descriptions.
    # A bound on cost: the user's newest ratings that are traced through the shared layer, and as many other images.
    traced_images: int = 300
    # A bound on cost: the images of the library, and of the user's ratings, that words are chosen from.
    described_images: int = 2000
    # By hand, on Corel-1k: an image shows a word from this cosine on, if that is within the margin of its best word's.
    word_cosine: float = 0.05
    word_margin: float = 0.02
    # By hand: the most words. Each needs so many rated images, which lead by so many steps and standard errors, and
    # by this share of the first word's.
    words: int = 4
    word_ratings: int = 2
    word_lead: float = 0.1
    word_deviations: float = 3.0
    word_share: float = 0.4
    # By hand: the variance that a topic's score of one image is taken to have.
    topic_word_noise: float = 0.03
    # By hand: the log Bayes factor over the shared taste from which a topic is said to describe a person.
    fitting_evidence: float = 1.0

    # Variety and questions.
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
    # By hand: all those costs together stay under this, so variety never prefers an image that is a star worse.
    most_variety_cost: float = 1.0
    same_day_seconds: float = 8 * 3600


TASTE = TasteParameters()
