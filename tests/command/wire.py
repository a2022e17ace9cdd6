"""Protocol Buffers on the wire, written apart from the library that lanewise uses."""
import collections


def varint(value):
    value &= (1 << 64) - 1
    groups = [value >> shift & 0x7f for shift in range(0, max(value.bit_length(), 1), 7)]
    return bytes(group | 0x80 for group in groups[:-1]) + bytes(groups[-1:])


def message(*fields):
    """Each field is (number, value), where a value is an integer, text or bytes."""
    packed = b""
    for number, value in fields:
        value = value.encode() if isinstance(value, str) else value
        if isinstance(value, int):
            packed += varint(number << 3) + varint(value)
        else:
            packed += varint(number << 3 | 2) + varint(len(value)) + value
    return packed


def take_varint(stream):
    value = shift = 0
    for byte in stream:
        value |= (byte & 0x7f) << shift
        shift += 7
        if byte < 0x80:
            return value
    return None


def parse(packed):
    """A list of values for each field's number."""
    fields, stream = collections.defaultdict(list), iter(packed)
    while (tag := take_varint(stream)) is not None:
        kind = tag & 7
        value = take_varint(stream) if kind in (0, 2) else {1: 8, 5: 4}[kind]
        fields[tag >> 3].append(bytes(next(stream) for _ in range(value)) if kind else value)
    return fields
