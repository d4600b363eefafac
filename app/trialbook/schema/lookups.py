"""Asking whether some parameters were tried."""

from trialbook.record.entries import Status
from trialbook.record.fields import Model, Params
from trialbook.schema.replies import Reply


class LookupPost(Model):
    params: Params


class Tried(Reply):
    """An attempt with the parameters that were asked about."""

    id: int
    search: str
    key: str
    attempt: int
    status: Status
