"""Reading numbers as people write them. One decimal mark must fit the whole table."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from trialbook.errors import InvalidError
from trialbook.importers.frame import Column, Flags, Frame
from trialbook.importers.names import clipped
from trialbook.importers.options import Options
from trialbook.importers.table import Floats

MISSING = r"(?i)^(n[./]?a\.?|-?nan|nat|null|none|nil|missing|<na>|#n/a.*|#[a-z/0]+[!?]|[-\u2013\u2014.?]+)$"
_NUMERAL = r"^[^\p{L}\d]*\d|(?i)^[-+]?inf(inity)?$"
# A number that is valid whether its one mark is a decimal or a thousands separator.
_EITHER = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}%?$"
_GROUPED = {".": r"^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?%?$", ",": r"^[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?%?$"}
# Most columns of numbers show it at once, which saves searching all their cells.
_SAMPLE_CELLS = 20


@dataclass(frozen=True)
class Numbers:
    """`values` has a row for each column; `signed` marks cells that a percent sign has made fractions."""

    values: Floats
    signed: Flags
    decimal: str


def is_words(column: Column) -> bool:
    """Whether the column holds text and nothing that might be a number."""
    if column.cells.dtype.is_numeric() or column.text.head(_SAMPLE_CELLS).cast(pl.Float64, strict=False).count():
        return False
    return not column.text.str.contains(_NUMERAL).any() and not column.text.str.contains(MISSING).all()


def read_numbers(frame: Frame, columns: list[Column], options: Options) -> Numbers:
    """Missing cells and the codes given to `--missing` become NaN. Any other text is refused."""
    height = len(frame.lines)
    values = np.empty((len(columns), height))
    signed = np.zeros(values.shape, bool)
    decimal = options.decimal or "."
    written = []
    for i, column in enumerate(columns):
        if column.cells.dtype.is_float():
            values[i] = column.cells.to_numpy()
        else:
            written.append(i)

    def place(cell: int) -> str:
        return frame.place(cell % height, columns[written[cell // height]])

    if written:
        cells = pl.concat([columns[i].text for i in written], rechunk=True)
        unmarked = np.zeros(height, bool)
        is_number = np.concatenate([unmarked if (marks := columns[i].is_number) is None else marks for i in written])
        parsed, signs, decimal = _parse(cells, pl.Series(is_number), options, place)
        values[written], signed[written] = parsed.reshape(-1, height), signs.reshape(-1, height)
    # Which zeros among prices are missing depends on where they stand.
    for code in missing_codes(options) - ({0.0} if options.prices else set()):
        # Single precision cannot hold a code such as -99.99 exactly.
        values[(values == code) | (values == float(np.float32(code)))] = np.nan
    return Numbers(values, signed, decimal)


def missing_codes(options: Options) -> set[float]:
    """The numbers among those given to `--missing`."""
    return set(pl.Series(options.missing, dtype=pl.String).str.replace(",", ".").cast(float, strict=False).drop_nulls())


def _parse(
    cells: pl.Series, is_number: pl.Series, options: Options, place: Callable[[int], str]
) -> tuple[Floats, Flags, str]:
    """Plain numbers are read at once. `odd` is the position of each cell that needs more."""
    plain = cells.cast(pl.Float64, strict=False)
    values, signed = plain.to_numpy(writable=True), np.zeros(len(cells), bool)
    odd = (plain.is_null() & cells.is_not_null()).arg_true()
    odd = odd.filter(~(cells[odd].str.contains(MISSING) | cells[odd].is_in(list(options.missing))))
    text = _tidy(cells[odd])
    decimal = options.decimal or _decimal(text, cells.filter(~is_number), lambda i: place(odd[i]))
    if decimal == ",":
        # A point that passed as a decimal mark must be read again as a thousands separator.
        pointed = plain.is_not_null() & ~is_number & cells.str.contains(".", literal=True)
        odd = pl.concat([odd, pointed.arg_true()])
        text = pl.concat([text, cells[odd[len(text) :]]])
    numbers = _convert(text, decimal)
    if numbers.has_nulls():
        position = odd[numbers.is_null().arg_true()[0]]
        raise InvalidError(f"{place(position)}: {_not_a_number(cells[position], decimal, options)}")
    values[odd.to_numpy()], signed[odd.to_numpy()] = numbers.to_numpy(), text.str.ends_with("%").to_numpy()
    return values, signed, decimal


def _not_a_number(cell: str, decimal: str, options: Options) -> str:
    """A number with the other decimal mark is a value, so it must not be declared missing."""
    shown, other = repr(clipped(cell)), "," if decimal == "." else "."
    if _convert(_tidy(pl.Series([cell])), other).has_nulls():
        return (
            f"{shown} is not a number. Correct it, or give --missing {shown} if it means no value, "
            "or --ignore for a column that is not a trial."
        )
    remedy = "Check --decimal." if options.decimal else "Other cells have that mark: write them all alike."
    return f"{shown} is not a number with the decimal mark {decimal!r}. {remedy}"


def _tidy(cells: pl.Series) -> pl.Series:
    """Numbers with plain digits and a leading minus, and with no currency sign or spacing."""
    return (
        cells.str.normalize("NFKC")
        .str.replace_all(r"[\u2212\u2013]", "-")
        .str.replace_all(r"(\d)[ '\u2019](\d{3})", "${1}${2}")
        .str.replace_all(r" ?[$€£¥] ?|^'", "")
        .str.replace(" %", "%", literal=True)
        .str.replace(r"^\(([\d.,].*)\)$|^([\d.,].*)-$", "-${1}${2}")
    )


def _decimal(odd: pl.Series, cells: pl.Series, place: Callable[[int], str]) -> str:
    commas = odd.str.contains(r"^[-+\d.]*,\d")
    if not commas.any():
        return "."
    telling = odd.filter(commas & ~odd.str.contains(_EITHER))
    if len(telling):
        return "." if telling.str.contains(_GROUPED["."]).any() else ","
    if (cells.str.contains(r"\.\d") & ~cells.str.contains(_EITHER)).any():
        return "."
    first = commas.arg_true()[0]
    raise InvalidError(
        f"{place(first)}: the comma in {odd[first]!r} may be a decimal mark or separate thousands. "
        "Give --decimal , or --decimal . to say which mark is the decimal one.",
        "decimal",
    )


def _convert(text: pl.Series, decimal: str) -> pl.Series:
    thousands = "," if decimal == "." else "."
    cell = pl.first()
    valid = ~cell.str.contains(thousands, literal=True) | cell.str.contains(_GROUPED[decimal])
    # As an exponent, a percent sign gives the very number that the fraction would have.
    plain = cell.str.replace_many([thousands, decimal, "%"], ["", ".", "e-2"])
    return text.to_frame().select(pl.when(valid).then(plain).cast(pl.Float64, strict=False)).to_series()
