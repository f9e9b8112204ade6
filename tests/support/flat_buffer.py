"""Writes FlatBuffers and FlexBuffers from plain Python values, with no schema and no library.

A table is a dict from field numbers to values. A bool takes one byte, an int or a float four, and a
NumPy scalar its own size. A str, bytes, an array and a list of dicts become lists.
"""

import struct
from typing import Any

import numpy as np

Table = dict[int, Any]
SCALAR_TYPES = {bool: np.uint8, int: np.int32, float: np.float32}


def pad(out: bytearray, alignment: int, before: int = 0) -> None:
    out += bytes(-(len(out) + before) % alignment)


def link(out: bytearray, position: int, value: Any) -> None:
    """Appends the value, and makes the offset at that position point to it."""
    struct.pack_into("<I", out, position, append(out, value) - position)


def append(out: bytearray, value: Any) -> int:
    if isinstance(value, dict):
        return append_table(out, {key: item for key, item in value.items() if item is not None})
    pad(out, 16 if isinstance(value, bytes | np.ndarray) else 4, before=4)
    start = len(out)
    if isinstance(value, list):
        out += struct.pack("<I", len(value)) + bytes(4 * len(value))
        for i, item in enumerate(value):
            link(out, start + 4 + 4 * i, item)
    else:
        items = value.encode() if isinstance(value, str) else value
        out += struct.pack("<I", len(items)) + bytes(items) + b"\0"
    return start


def append_table(out: bytearray, table: Table) -> int:
    """Each field has a slot of eight bytes, so that it is aligned whatever its size."""
    slots = {field: 8 + 8 * i for i, field in enumerate(table)}
    count = max(table, default=-1) + 1
    pad(out, 2)
    directory = len(out)
    offsets = [slots.get(field, 0) for field in range(count)]
    out += struct.pack(f"<{2 + count}H", 4 + 2 * count, 8 + 8 * len(table), *offsets)
    pad(out, 8)
    start = len(out)
    out += struct.pack("<i", start - directory) + bytes(4 + 8 * len(table))
    for field, value in table.items():
        at = start + slots[field]
        if type(value) in SCALAR_TYPES or isinstance(value, np.generic):
            data = SCALAR_TYPES.get(type(value), type(value))(value).tobytes()
            out[at : at + len(data)] = data
        else:
            link(out, at, value)
    return start


def flat_buffer(root: Table, mark: bytes) -> bytes:
    out = bytearray(bytes(4) + mark)
    link(out, 0, root)
    return bytes(out)


def flex_map(values: dict[str, int | float | list[int]]) -> bytes:
    """Every number takes four bytes. An offset is the distance back from where it is stored."""
    int_type, float_type, map_type, int_list_type, four_bytes = 1, 3, 9, 11, 2
    out = bytearray()
    keys, lists, types = {}, {}, bytearray()
    for key in sorted(values):
        keys[key] = len(out)
        out += key.encode() + b"\0"
        pad(out, 4)
        if isinstance(items := values[key], list):
            lists[key] = len(out) + 4
            out += struct.pack(f"<I{len(items)}i", len(items), *items)
    out += struct.pack("<I", len(keys))
    key_list = len(out)
    for start in keys.values():
        out += struct.pack("<I", len(out) - start)
    out += struct.pack("<III", len(out) - key_list, 4, len(keys))
    first_value = len(out)
    for key in keys:
        is_float = isinstance(values[key], float)
        stored = len(out) - lists[key] if key in lists else values[key]
        out += struct.pack("<f" if is_float else "<i", stored)
        kind = int_list_type if key in lists else float_type if is_float else int_type
        types.append(kind << 2 | four_bytes)
    out += types
    pad(out, 4)
    return bytes(out + struct.pack("<IBB", len(out) - first_value, map_type << 2 | four_bytes, 4))
