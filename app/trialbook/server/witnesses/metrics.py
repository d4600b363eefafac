"""How far each witness is behind each log."""

from collections.abc import Mapping, Sequence

from prometheus_client import CollectorRegistry, Counter, Gauge

from trialbook.server.witnesses.couriers import Courier


def measure(couriers: Sequence[Courier], sizes: Mapping[str, int], registry: CollectorRegistry) -> None:
    def gauge(name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(f"trialbook_witness_{name}", meaning, ["witness", "project", *labels], registry=registry)

    behind = gauge("lag_entries", "Entries that the witness has not cosigned.")
    cosigned = gauge("cosigned_timestamp_seconds", "The time of its last cosignature, or 0.")
    fault = gauge("fault", "1 while the last request to it has failed, with the reason.", "reason")
    failures = Counter("trialbook_witness_failures", "Requests that failed.", ["witness", "project"], registry=registry)
    for courier in couriers:
        for project, size in sizes.items():
            standing, labels = courier.standing(project), (courier.remote.key.name, project)
            behind.labels(*labels).set(max(size - standing.size, 0))
            cosigned.labels(*labels).set(standing.seconds)
            failures.labels(*labels).inc(standing.failures)
            if standing.fault:
                fault.labels(*labels, standing.fault).set(1)
