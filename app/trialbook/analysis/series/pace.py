"""How many periods a year a series has. The protocol's figure is only a label, which may be amended freely."""

from trialbook.analysis.family.members import Family
from trialbook.analysis.series.evidence import Group
from trialbook.record import stamps


def periods_per_year(family: Family, group: Group) -> float:
    """As the dates show it. Without dates, the most that was declared since there were results: the shortest record."""
    times = group.panel.times
    if group.dated and len(times) > 1:
        return (len(times) - 1) * stamps.YEAR / float(times[-1] - times[0])
    in_force = family.members[0].in_force_since(family.first_result)
    return max(entry.body.protocol.periods_per_year for entry in in_force)
