"""What a family's edges may look like before its results are seen, in units of a t-statistic.

The weights were set on simulated searches. The worlds in docs/calibration.md, on other draws, judge them.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from trialbook.stats.panel import Floats

# The scale of the Cauchy prior on the edge that a whole family shares. Its tail leaves a clear edge nearly whole.
SHARED_SCALE = 0.5
# One family in five holds a discovery: an innovation with a large edge, whatever the others show.
DISCOVERIES = 0.2
# A discovery is about large enough to pass a test. One far from that widens its own prior, so the tail is heavy.
DISCOVERY_EDGE, DISCOVERY_VARIANCE = 3.0, 1.0


def _everywhere(novelty: Floats) -> Floats:
    """Every direction of the family's returns has the same room for an edge."""
    return np.ones(len(novelty))


def _in_ideas(novelty: Floats) -> Floats:
    """New ideas differ, and a variation keeps the edge of the idea that it varies."""
    return novelty**2


def _in_variations(novelty: Floats) -> Floats:
    """Near-copies differ by more than their returns would suggest, as they do when only the costs change."""
    return np.sqrt(np.maximum(novelty**-2 - 1, 0))


@dataclass(frozen=True)
class Spread:
    """A `share` of innovations `lead` the others, with a deviation of `scale` times the `room` for their novelty."""

    prior: float
    share: float = 1.0
    lead: float = 0.0
    scale: float = 0.0
    room: Callable[[Floats], Floats] = _everywhere

    @property
    def rest(self) -> float:
        """The edge of the innovations that are not of its share."""
        return -self.share * max(self.lead, 0)


# A scale, and its prior weight.
_SCALES = ((0.35, 0.08), (0.7, 0.03), (1.1, 0.12), (1.7, 0.03), (2.6, 0.01), (4.0, 0.005), (8.0, 0.002))
SPREADS = (
    # The trials are equally good, or equally worthless.
    Spread(0.25),
    # Their edges vary.
    *(Spread(prior, scale=scale) for scale, prior in _SCALES),
    *(Spread(prior / 2, scale=scale, room=_in_ideas) for scale, prior in _SCALES[1:]),
    *(Spread(prior / 2, scale=scale / 3, room=_in_variations) for scale, prior in _SCALES),
    # A minority work.
    Spread(0.25, share=0.2, lead=2.0, scale=0.5),
    Spread(0.08, share=0.1, lead=2.5, scale=0.5),
    Spread(0.01, share=0.1, lead=4.0, scale=2.0),
    # Some lose heavily, as those that trade too much do. That is no sign that the others differ.
    *(Spread(0.002, share, lead, scale=-lead / 2.5) for share in (0.2, 0.7) for lead in (-3.5, -7.0, -14.0)),
)


@dataclass(frozen=True)
class Kinds:
    """An innovation is one of the rest, one of the spread's share, or a discovery.

    Arrays are spreads x kinds x innovations. `edge` and `variance` describe the innovation, noise included, apart
    from the shared edge.
    """

    chance: Floats
    edge: Floats
    variance: Floats


def kinds_of(novelty: Floats, clarity: Floats, counted: float) -> Kinds:
    """Where some lead, the rest fall behind by as much in all, so that no spread flatters a family as a whole."""
    discovery = DISCOVERIES / (counted + 1)
    ordinary = np.array([[1 - each.share, each.share] for each in SPREADS]) * (1 - discovery)
    chance = np.column_stack([ordinary, np.full(len(SPREADS), discovery)])
    edge = np.array([[each.rest, each.rest + each.lead, DISCOVERY_EDGE] for each in SPREADS])
    variance = np.ones((len(SPREADS), 3, len(novelty)))
    variance[:, 1] += [(each.scale * clarity * each.room(novelty)) ** 2 for each in SPREADS]
    variance[:, 2] += DISCOVERY_VARIANCE * clarity**2
    return Kinds(chance[..., None], edge[..., None] * clarity, variance)
