"""Counts and lists as they read in a sentence."""

from collections.abc import Iterable
from itertools import islice


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('ch') else 's'}"


def examples(names: Iterable[object], most: int = 3) -> str:
    shown = [repr(name) for name in islice(names, most + 1)]
    return ", ".join(shown[:most]) + (" and more" if len(shown) > most else "")
