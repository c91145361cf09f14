"""The smallest valid workbook of Excel 97: BIFF8 records in a compound file of up to 63 KB."""

import struct

SECTOR = 512
MIN_STREAM = 4096  # a shorter one would have to go into the container's mini stream
FREE, END, TABLE = -1, -2, -3  # in the table of each sector's successor
BOF, EOF, SHEET, STYLE, TEXT, NUMBER, BOOLEAN = 0x809, 0xA, 0x85, 0xE0, 0x204, 0x203, 0x205


def as_xls(rows):
    cells = b"".join(
        _cell(row, column, value)
        for row, values in enumerate(rows)
        for column, value in enumerate(values)
        if value is not None
    )

    def book(sheet_at):
        sheet = _record(SHEET, struct.pack("<IHBB", sheet_at, 0, 4, 0) + b"Data")
        return _part(0x5, _record(STYLE, bytes(20)) + sheet)

    return _compound_file(book(len(book(0))) + _part(0x10, cells))


def _record(kind, content):
    return struct.pack("<HH", kind, len(content)) + content


def _part(kind, records):
    return _record(BOF, struct.pack("<HH12x", 0x600, kind)) + records + _record(EOF, b"")


def _cell(row, column, value):
    place = struct.pack("<HHH", row, column, 0)
    if isinstance(value, str):
        return _record(TEXT, place + struct.pack("<HB", len(value), 1) + value.encode("utf-16-le"))
    if isinstance(value, bool):
        return _record(BOOLEAN, place + bytes([value, 0]))
    return _record(NUMBER, place + struct.pack("<d", value))


def _compound_file(stream):
    """Sector 0 is the table, sector 1 the directory, and the rest the stream."""
    n_sectors = -(-max(len(stream), MIN_STREAM) // SECTOR)
    stream = stream.ljust(n_sectors * SECTOR, b"\0")
    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack(
        "<16x5H6x9i", 0x3E, 3, 0xFFFE, 9, 6, 0, 1, 1, 0, MIN_STREAM, END, 0, END, 0
    )
    table = struct.pack(f"<{n_sectors + 2}i", TABLE, END, *range(3, n_sectors + 2), END)
    directory = _entry("Root Entry", 5, 1, END, 0) + _entry("Workbook", 2, FREE, 2, len(stream))
    sectors = [(header + bytes(4), b"\xff"), (table, b"\xff"), (directory, b"\0")]
    return b"".join(content.ljust(SECTOR, filler) for content, filler in sectors) + stream


def _entry(name, kind, child, first_sector, size):
    name = f"{name}\0".encode("utf-16-le")
    return struct.pack(
        "<64sHBB3i36xiQ", name, len(name), kind, 1, FREE, FREE, child, first_sector, size
    )
