"""What a server counts, for Prometheus. No label holds anything that a client chose."""

from collections.abc import Mapping
from functools import partial

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from ..events import Event
from ..models import Usage
from .quota import Quota

_SECONDS = (0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60)


class Metrics:
    def __init__(self, quotas: Mapping[str, Quota]) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)
        counter = partial(Counter, namespace="sandloop", registry=self.registry)
        gauge = partial(Gauge, namespace="sandloop", registry=self.registry)

        self.requests = counter("requests", "HTTP requests.", ["operation", "status"])
        self.latency = Histogram(
            "sandloop_request_seconds",
            "Time until a reply begins.",
            ["operation"],
            buckets=_SECONDS,
            registry=self.registry,
        )
        self.executions = counter("executions", "Blocks run on request.", ["status"])
        self.runs = counter("runs", "Questions that came to an end.", ["status"])
        self._tokens = counter("model_tokens", "Tokens that runs spent.", ["kind"])
        self._cost = counter("model_cost_dollars", "What they cost, where the price is known.")

        used = gauge("places_used", "Places that are taken.", ["quota"])
        limit = gauge("places", "Places that there are.", ["quota"])
        for name, quota in quotas.items():
            used.labels(name).set_function(partial(getattr, quota, "used"))
            limit.labels(name).set(quota.size)

    def watch(self, event: Event) -> None:
        if isinstance(usage := getattr(event, "models_usage", None), Usage):
            self._tokens.labels("prompt").inc(max(usage.prompt_tokens, 0))
            self._tokens.labels("completion").inc(max(usage.completion_tokens, 0))
            self._cost.inc(max(usage.cost or 0, 0))
