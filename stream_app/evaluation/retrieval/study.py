"""All the experiments on retrieval, from labelled images to a report."""

import logging

import numpy as np

from stream_app.evaluation.findings import PRODUCT, Report
from stream_app.evaluation.retrieval.classes import Classes
from stream_app.evaluation.retrieval.curves import learning_curves
from stream_app.evaluation.retrieval.mixed_classes import mixed_classes
from stream_app.evaluation.retrieval.one_class import one_class
from stream_app.evaluation.retrieval.simulation import SimulatedUser

logger = logging.getLogger(__name__)


def evaluate_retrieval(classes: Classes, user: SimulatedUser, *, sessions: int, trials: int, seed: int) -> Report:
    first, second, third = np.random.default_rng(seed).spawn(3)
    logger.info("Simulating %d sessions", sessions)
    findings = [learning_curves(classes, user, sessions, first)]
    if trials:
        logger.info("Searching for one class")
        findings += one_class(classes, user, trials, second)
        logger.info("Searching for several classes")
        findings += mixed_classes(classes, user, trials, third)
    return Report(
        title=f"{PRODUCT} on retrieval",
        setup={"Labels": str(classes), "Images": str(classes.images), "Simulated user": str(user), "Seed": str(seed)},
        findings=findings,
        paper='Yiu-ming Cheung and Sheung Wai Chan, "Multiple User Behavior Learning for Enhancing Interactive Image '
        'Retrieval"',
    )
