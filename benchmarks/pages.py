"""The page of a 100,000-trial search whose report is cached: python -m benchmarks.pages"""

import sys
from functools import partial

import httpx

from benchmarks.bench import bench, days, duration, heading, machine, median, params, returns, row, seconds

TRIALS, PERIODS, RUNS = 100_000, 252, 9
MOST_SECONDS, MOST_BYTES = 1.0, 1_000_000
VIEWS = {
    "Each later view": {},
    "Sorted by adjusted p": {"sort": "adjusted_p"},
    "Sorted by key and filtered": {"sort": "key", "contains": "fast=7"},
}


def weight(client: httpx.Client, page: str, query: dict[str, str]) -> int:
    """The bytes of the page and of all that it loads, uncompressed."""
    reply = client.get(page, params=query).raise_for_status()
    if (charts := reply.text.count('class="chart"')) != 7:
        sys.exit(f"The page has {charts} charts, so it is not the whole page.")
    assets = (client.get(f"/static/{name}").raise_for_status() for name in ("pages.css", "icon.svg"))
    return sum(len(part.content) for part in (reply, *assets))


def main() -> None:
    with bench() as rig, httpx.Client(base_url=rig.server.url, timeout=600) as client:
        search = rig.search()
        search.record_many(returns(TRIALS, PERIODS), params(TRIALS), dates=days(PERIODS))
        search.report()
        client.post("/sign-in", data={"key": rig.server.key})
        load = partial(weight, client, f"/projects/default/searches/{search.name}")
        print(f"{TRIALS:,} trials of {PERIODS} periods, on {machine()}")
        heading("View", "Time", "Weight")
        first = seconds(load, {})
        row("The first, which draws the charts", duration(first), f"{load({}) / 1000:,.0f} kB")
        measured = {name: (median(partial(seconds, load, query), RUNS), load(query)) for name, query in VIEWS.items()}
    for name, (time, size) in measured.items():
        row(name, duration(time), f"{size / 1000:,.0f} kB")
    if any(time >= MOST_SECONDS or size >= MOST_BYTES for time, size in measured.values()):
        sys.exit("A cached view misses the target of one second and 1 MB.")


if __name__ == "__main__":
    main()
