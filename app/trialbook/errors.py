"""Every error that trialbook raises on purpose. A message names the cause and the remedy."""


class TrialbookError(Exception):
    """The root error. `field` and `trial` say where the fault is, when it is in the input."""

    code = "error"
    status = 500

    def __init__(self, message: str, field: str | None = None, trial: str | None = None) -> None:
        super().__init__(message)
        self.field = field
        self.trial = trial


class InvalidError(TrialbookError, ValueError):
    """The input is malformed or ambiguous. Nothing was written."""

    code = "invalid"
    status = 422


class UnavailableError(TrialbookError, ValueError):
    """A statistic cannot be computed on this input. The message is the reason."""

    code = "unavailable"
    status = 422


class UnauthenticatedError(TrialbookError):
    """The key is missing, unknown or revoked."""

    code = "unauthenticated"
    status = 401


class ForbiddenError(TrialbookError):
    """The key's role or project does not allow this."""

    code = "forbidden"
    status = 403


class NotFoundError(TrialbookError):
    """Nothing has this name or id."""

    code = "not_found"
    status = 404


class ConflictError(TrialbookError):
    """The log already holds something else under this identity."""

    code = "conflict"
    status = 409


class TooLargeError(TrialbookError):
    """The input is past a stated limit."""

    code = "too_large"
    status = 413


class VerificationError(TrialbookError):
    """A log, bundle, checkpoint or series is not what its hashes and signatures say."""

    code = "verification_failed"
    status = 409


class UnknownVersionError(TrialbookError):
    """The record was written by a later release, in a format or with a method that this one lacks."""

    code = "unknown_version"
    status = 409


class UnreachableError(TrialbookError):
    """The server or its database cannot take the request now. It is safe to retry."""

    code = "unreachable"
    status = 503


class BusyError(UnreachableError):
    """Too much of this project's work is waiting. It is safe to retry."""

    code = "busy"
    status = 429


class SealedError(TrialbookError):
    """The client will not start a trial that could touch a holdout."""

    code = "sealed"


class DiskError(TrialbookError, OSError):
    """A file on this machine cannot be read or written, or is damaged."""

    code = "disk"


class SetupError(TrialbookError):
    """The service cannot start with this data folder, database, key or port."""

    code = "setup"
