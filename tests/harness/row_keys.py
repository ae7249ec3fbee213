"""A client's own builder of row keys. It follows docs/cells.md, and shares nothing with src/."""

import calendar
import ipaddress
import re
import struct
from decimal import Decimal

INTEGER_BYTES = {"TINYINT": 1, "SMALLINT": 2, "MEDIUMINT": 3, "INT": 4, "BIGINT": 8}
# Of a packed DECIMAL's group of 0 to 9 digits.
GROUP_BYTES = [0, 1, 1, 2, 2, 3, 3, 4, 4, 4]


def inverted(data):
    return bytes(byte ^ 0xFF for byte in data)


def top_bit_flipped(data):
    return bytes([data[0] ^ 0x80]) + data[1:]


def string(data):
    return data.replace(b"\1", b"\1\2").replace(b"\0", b"\1\1") + b"\0"


def salted(key, buckets):
    digest = 0x811C9DC5
    for byte in key:
        digest = (digest ^ byte) * 0x01000193 % 2**32
    return bytes([digest % buckets]) + key


def signed(number, width):
    return top_bit_flipped(number.to_bytes(width, signed=True))


def floating(number, form):
    bits = struct.pack(form, number or 0.0)
    return inverted(bits) if number < 0 else top_bit_flipped(bits)


def decimal(value, digits, scale):
    whole, _, fraction = f"{Decimal(value).copy_abs():.{scale}f}".partition(".")
    whole = whole.lstrip("0").zfill(digits - scale)
    odd = len(whole) % 9
    groups = [whole[:odd], *re.findall(r"\d{9}", whole[odd:]), *re.findall(r"\d{1,9}", fraction)]
    packed = b"".join(int(group or 0).to_bytes(GROUP_BYTES[len(group)]) for group in groups)
    packed = top_bit_flipped(inverted(packed) if Decimal(value) < 0 else packed)
    return packed if len(packed) <= 8 else string(packed)


def temporal(name, value, digits):
    whole, _, places = value.partition(".")
    width = (digits + 1) // 2
    fraction = int(places.ljust(2 * width, "0") or 0).to_bytes(width)
    fields = [int(field) for field in re.findall(r"\d+", whole)]
    if name == "DATE":
        year, month, day = fields
        return (year * 512 + month * 32 + day).to_bytes(3)
    if name == "TIMESTAMP":
        return calendar.timegm(fields).to_bytes(4) + fraction
    *date, hour, minute, second = fields
    if name == "TIME":
        number = int.from_bytes((hour * 4096 + minute * 64 + second).to_bytes(3) + fraction)
        return signed(-number if value.startswith("-") else number, 3 + width)
    year, month, day = date
    hours = ((year * 13 + month) * 32 + day) * 32 + hour
    return (2**39 + hours * 4096 + minute * 64 + second).to_bytes(5) + fraction


def uuid(value):
    groups = value.split("-")
    if "01" <= groups[2][:2] <= "5f" and groups[3] >= "8":
        groups.reverse()
    return string(bytes.fromhex("".join(groups)))


def ascii_text(value, collation):
    value = value.rstrip(" ")
    return string((value if collation.endswith("_bin") else value.upper()).encode() + b"\x1f")


def _symbol(symbol):
    if symbol <= 0x20:
        return bytes([0x1D, symbol])
    if symbol < 0x84:
        return bytes([symbol - 3])
    if symbol < 0x7A84:
        return (0x8400 + symbol - 0x84).to_bytes(2)
    if symbol < 0x17A84:
        return (0xFE0000 + symbol - 0x7A84).to_bytes(3)
    return (0xFF000000 + symbol - 0x17A84).to_bytes(4)


def weighted_text(weights, space):
    """For a collation of one level. `space` is the weight of a space, or -1 for NO PAD."""
    symbols = []
    for place, weight in enumerate(weights):
        rest = [other for other in weights[place:] if other != space]
        if rest:
            symbols.append(weight + (1 if rest[0] < space else 3))
    return string(b"".join(map(_symbol, [*symbols, space + 2])))


def part(column_type, value):
    """Of an ascending column. An ENUM or SET is given by its number, and text must be ASCII."""
    name = re.match(r"\w+", column_type)[0]
    sizes = [int(size) for size in re.findall(r"(?<=[(,])\d+", column_type)]
    members = column_type.count(",") + 1
    match name:
        case _ if name in INTEGER_BYTES:
            width = INTEGER_BYTES[name]
            return value.to_bytes(width) if "UNSIGNED" in column_type else signed(value, width)
        case "BIT":
            return value.to_bytes((sizes[0] + 7) // 8)
        case "ENUM":
            return value.to_bytes(1 if members < 256 else 2)
        case "SET":
            return value.to_bytes((members + 7) // 8 if members <= 32 else 8)
        case "YEAR":
            return bytes([value and value - 1900])
        case "DATE" | "DATETIME" | "TIMESTAMP" | "TIME":
            return temporal(name, value, sizes[0] if sizes else 0)
        case "FLOAT" | "DOUBLE":
            return floating(value, ">f" if name == "FLOAT" else ">d")
        case "DECIMAL":
            return decimal(value, *sizes)
        case "INET4":
            return ipaddress.IPv4Address(value).packed
        case "INET6":
            return string(ipaddress.IPv6Address(value).packed)
        case "UUID":
            return uuid(value)
        case "BINARY":
            return string(value.rstrip(b"\0"))
        case "VARBINARY":
            return string(value)
        case "VARCHAR" if column_type.endswith("_nopad_bin"):
            return string(value.encode())
        case _:
            return ascii_text(value, column_type)
