"""The two models as River estimators: in memory, with no log, store or thread."""

from stream_app.estimators.label_codes import LabelCodes
from stream_app.estimators.topic_mixture import TopicMixture

__all__ = ["LabelCodes", "TopicMixture"]
