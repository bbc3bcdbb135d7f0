"""The library: events, models, storage, learners and queries. It starts no process.

The two models are also River estimators: `from stream_app import LabelCodes, TopicMixture`.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from stream_app.estimators import LabelCodes, TopicMixture

__all__ = ["LabelCodes", "TopicMixture"]


def __getattr__(name: str) -> Any:
    """Imports an estimator on first use, since River takes a second to import and every command imports this."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("stream_app.estimators"), name)
