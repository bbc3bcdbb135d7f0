"""An image's tags, and whether it is hidden. Each of the two has a version of its own."""

from stream_app.core.events import ImageAdded, ImageLabelled
from stream_app.state.tables.images import Labels


def relabelled(labels: Labels, event: ImageAdded | ImageLabelled) -> Labels:
    if event.tags is not None:
        version = labels.tags_version.despite(event)
        if labels.tags_version.yields_to(event):
            version = labels.tags_version.after(event)
            labels = labels.replace(tags=tuple(dict.fromkeys(event.tags)))
        labels = labels.replace(tags_time=version.time, tags_stated=version.stated)
    if event.hidden is not None:
        version = labels.hidden_version.despite(event)
        if labels.hidden_version.yields_to(event):
            version = labels.hidden_version.after(event)
            labels = labels.replace(hidden=event.hidden)
        labels = labels.replace(hidden_time=version.time, hidden_stated=version.stated)
    return labels
