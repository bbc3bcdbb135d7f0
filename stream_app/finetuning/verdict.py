"""The test of whether the new vectors give better personal scores, on images that training never saw."""

import numpy as np

from stream_app.core.arrays import Floats
from stream_app.core.records import Record
from stream_app.core.scale import Scale
from stream_app.evaluation.taste.product import Product
from stream_app.evaluation.taste.split import Split


class Verdict(Record, frozen=True):
    """RMSE on the `images` held out. `margin` is two standard errors of the difference."""

    before: float
    after: float
    margin: float
    images: int

    @property
    def is_better(self) -> bool:
        return self.after < self.before - self.margin

    def __str__(self) -> str:
        errors = f"{self.before:.3f} before, {self.after:.3f} after"
        figures = f"RMSE of personal scores on {self.images:,} unseen images: {errors}"
        if self.is_better:
            return f"{figures}. The fine-tuned encoder is better."
        is_close = abs(self.after - self.before) < self.margin
        why = f"; a difference under {self.margin:.3f} may be chance" if is_close else ""
        return f"{figures}. The fine-tuned encoder is no better{why}. Keep the one that you have."


def judged(before: Floats, after: Floats, split: Split, scale: Scale) -> Verdict:
    """The production learner learns the same ratings on each set of vectors."""
    test = split.test
    squares = np.array(
        [(Product.trained(each, scale, split.train).scores(test) - test.values) ** 2 for each in (before, after)]
    )
    errors = np.sqrt(squares.mean(1))
    images = np.unique(test.images, return_inverse=True)[1]
    # The ratings of one image err together, so the images are what is sampled.
    differences = squares[1] - squares[0]
    spread = np.linalg.norm(np.bincount(images, differences - differences.mean())) / len(test)
    return Verdict(float(errors[0]), float(errors[1]), float(2 * spread / errors.sum()), int(images.max()) + 1)
