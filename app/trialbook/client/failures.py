"""What the log is told of an exception. Libraries put passwords and API keys in its text, and the log is for ever."""

import sysconfig
import traceback
from pathlib import Path

from trialbook.client.secrets import hide_secrets
from trialbook.record import limits

_LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))


def describe(error: BaseException, with_text: bool = False) -> str:
    """Such as `KeyError: at signals.py:12 in momentum`: the innermost place in the user's own code."""
    frames = [(frame.f_code, line) for frame, line in traceback.walk_tb(error.__traceback__)]
    own = [(code, line) for code, line in frames[1:] if not code.co_filename.startswith(_LIBRARIES)]
    places = [f"at {Path(code.co_filename).name}:{line} in {code.co_name}" for code, line in (own or frames)[-1:]]
    parts = [type(error).__name__, *places, hide_secrets(str(error)) if with_text else ""]
    return ": ".join(filter(None, parts)).encode(errors="replace").decode()[: limits.TEXT_LENGTH]
