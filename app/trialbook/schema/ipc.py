"""Reading Arrow IPC from a stranger: a body may not unpack to much more than its own size."""

import struct
from typing import Any

import pyarrow as pa

from trialbook.errors import InvalidError, TooLargeError


def read_table(buffer: Any) -> Any:
    """The table in a stream or file. Raises pyarrow's errors, or `struct.error`, on one that is damaged."""
    stream = buffer[8:] if buffer[:6].to_pybytes() == b"ARROW1" else buffer
    if any(_is_compressed(message) for message in pa.ipc.MessageReader.open_stream(stream)):
        raise InvalidError("Send Arrow buffers uncompressed, as their size cannot be checked before they unpack.")
    table = pa.ipc.open_stream(stream).read_all()
    if len(set(table.column_names)) < table.num_columns:
        raise InvalidError("Two columns have the same name.", "trials")
    table.validate(full=True)
    # Nulls, runs and views take no room on the wire, so a small body can claim any number of them.
    if sum(_cells(chunk) for column in table.columns for chunk in column.chunks) > 2 * len(buffer) + 2**20:
        raise TooLargeError("The table unpacks to far more than its size. Send plain columns.", "trials")
    return table


def _cells(array: Any) -> int:
    kind = array.type
    if pa.types.is_struct(kind):
        return len(array) + sum(_cells(array.field(index)) for index in range(kind.num_fields))
    if pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind):
        return len(array) + _cells(array.values)
    if pa.types.is_string_view(kind) or (pa.types.is_dictionary(kind) and not kind.value_type.num_fields):
        texts = array.dictionary if pa.types.is_dictionary(kind) else array
        return len(array) * (1 + max((len(str(text)) for text in texts), default=0) // 256)
    if kind.num_fields or pa.types.is_dictionary(kind) or pa.types.is_binary_view(kind):
        raise InvalidError(f"A column has the type {kind}. Send plain columns, lists or structs.", "trials")
    return len(array)


def _is_compressed(message: Any) -> bool:
    """pyarrow does not tell, so follow the flatbuffer from the message to its batch's compression field."""
    data = message.metadata.to_pybytes()
    at = struct.unpack_from("<I", data)[0]
    for field in {"record batch": (2, 3), "dictionary": (2, 1, 3)}.get(message.type, ()):
        table = at - struct.unpack_from("<i", data, at)[0]
        slot = 4 + 2 * field
        if slot >= struct.unpack_from("<H", data, table)[0] or not (
            offset := struct.unpack_from("<H", data, table + slot)[0]
        ):
            return False
        at += offset + struct.unpack_from("<I", data, at + offset)[0]
    return bool(message.type != "schema")
