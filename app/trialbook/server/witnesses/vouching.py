"""What the kept cosignatures say of a log, for readers and for bundles."""

from dataclasses import replace

from trialbook.audit.carried import Carried
from trialbook.record.cosignatures import WitnessKey
from trialbook.schema.log import Sighting, Witnessing
from trialbook.server.project import Project


def witnessed(project: Project, position: int) -> Witnessing:
    """By when each witness had seen the entry at `position`, the earliest first."""
    kept = project.cosignatures
    firsts = [first for witness in kept.witnesses() if (first := kept.first_with(witness, position))]
    state = project.refresh()
    sightings = [
        Sighting(
            witness=WitnessKey.parse(first.witness).name,
            key=first.witness,
            time=first.time,
            size=first.checkpoint.size,
            checkpoint=project.published(replace(state, size=first.checkpoint.size)) + first.line,
        )
        for first in sorted(firsts, key=lambda first: first.seconds)
        if first.checkpoint.size <= state.size and state.tree.root(first.checkpoint.size) == first.checkpoint.root
    ]
    return Witnessing(position=position, time=sightings[0].time if sightings else None, witnesses=sightings)


def for_bundle(project: Project, size: int) -> list[Carried]:
    """Each witness's first cosignature of every size up to the bundle's, then one that covers all of the bundle.

    That is the newest, unless the log has grown during the export: then it is a larger one, with its proof.
    """
    kept, chosen = project.cosignatures, []
    for witness in kept.witnesses():
        chosen += kept.first_of_each_size(witness, size)
        if last := kept.first_with(witness, size + 1) or kept.last(witness):
            chosen.append(last)
    state, carried = project.refresh(), []
    for cosignature in dict.fromkeys(chosen):
        later = size < cosignature.checkpoint.size <= state.size
        proof = state.tree.consistency(size, cosignature.checkpoint.size) if later else []
        carried.append(Carried(cosignature.checkpoint, cosignature.line, proof))
    return carried
