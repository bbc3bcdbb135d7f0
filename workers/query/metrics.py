"""What Prometheus scrapes: this process's requests and health, and the library's progress."""

import collections
from collections.abc import Iterator, Sequence

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from stream_app.catalog.replica import Replica
from stream_app.core.errors import UnavailableError
from stream_app.core.events import Event, Interacted
from stream_app.learners.status import progress
from stream_app.library.publishing import recently_unlearned
from stream_app.users.holdout import Comparison, comparison
from workers.runtime.supervisor import Supervisor

SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)
GAUGES = {
    "lag": "Accepted events that are not yet learned",
    "fitting": "Work that the M step has yet to cover",
    "images": "Images in the library",
    "users": "Users who have ratings or interactions",
    "ratings": "Ratings that are learned",
    "pending": "Ratings and interactions whose image has not arrived",
    "codes": "Label codes",
    "dead_letters": "Events that could not be accepted",
}


class Metrics(Collector):
    """The Prometheus collector of one process."""

    def __init__(self, replica: Replica, supervisor: Supervisor) -> None:
        self._replica = replica
        self._supervisor = supervisor
        self.registry = CollectorRegistry()
        self._requests = Counter("eyeful_requests", "Requests answered", ["route", "status"], registry=self.registry)
        self._latency = Histogram(
            "eyeful_request_seconds", "Time to answer", ["route"], buckets=SECONDS, registry=self.registry
        )
        self._interactions = Counter("eyeful_interactions", "Interactions accepted", ["type"], registry=self.registry)
        ProcessCollector(registry=self.registry)
        self.registry.register(self)

    def answered(self, route: str, status: int, seconds: float) -> None:
        """Records one answered request."""
        self._requests.labels(route, status).inc()
        self._latency.labels(route).observe(seconds)

    def accepted(self, events: Sequence[Event]) -> None:
        """Counts the interactions among the events of one request."""
        counts = collections.Counter(event.interaction for event in events if isinstance(event, Interacted))
        for interaction, count in counts.items():
            self._interactions.labels(interaction).inc(count)

    def collect(self) -> Iterator[Metric]:
        """The gauges and counters that are read at each scrape."""
        yield GaugeMetricFamily(
            "eyeful_failing", "This process's loops that are failing", len(self._supervisor.failures())
        )
        try:
            now = progress(self._replica, recently_unlearned)
            sessions = self._replica.library.store.sessions.count()
            compared = comparison(self._replica.library)
        except UnavailableError:
            compared = None
            now = None
            sessions = 0
        yield GaugeMetricFamily("eyeful_backends_up", "Whether the log and the store answer", now is not None)
        if now:
            for name, description in GAUGES.items():
                yield GaugeMetricFamily(f"eyeful_{name}", description, getattr(now, name))
            yield GaugeMetricFamily("eyeful_sessions", "Open sessions", sessions)
            yield CounterMetricFamily("eyeful_events", "Events learned", now.events)
            yield CounterMetricFamily("eyeful_drifts", "Rises of the prediction error", now.error.drifts)
            if now.error.rmse is not None:
                yield GaugeMetricFamily("eyeful_prediction_error", "RMSE before ratings are learned", now.error.rmse)
            running_share = compared.share if compared and not compared.stopped else 0
            yield GaugeMetricFamily(
                "eyeful_holdout_share", "The share of users who get a stranger's feed", running_share
            )
        if compared:
            yield from _holdout_gauges(compared)


def _holdout_gauges(compared: Comparison) -> list[Metric]:
    """The comparison's figures. One that is not known yet has no sample."""
    users = GaugeMetricFamily("eyeful_holdout_users", "Users seen since the comparison began", labels=["group"])
    users.add_metric(["personal"], compared.users.personal)
    users.add_metric(["held_out"], compared.users.held_out)
    rates = GaugeMetricFamily("eyeful_holdout_rate", "Each group's rate", labels=["measure", "group"])
    lifts = GaugeMetricFamily("eyeful_holdout_lift", "The lift over that feed", labels=["measure", "bound"])
    for rate in compared.rates:
        samples = [
            (rates, "personal", rate.personal),
            (rates, "held_out", rate.held_out),
            (lifts, "estimate", rate.lift),
            (lifts, "low", rate.low),
            (lifts, "high", rate.high),
        ]
        for gauge, label, value in samples:
            if value is not None:
                gauge.add_metric([rate.measure, label], value)
    return [users, rates, lifts]
