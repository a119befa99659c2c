"""How large a user's file may be. Its size is checked before reading, and its shape before parsing."""

from typing import BinaryIO
from zipfile import ZipFile

MAX_TABLE_BYTES = 2**30
"""Of a text file, or of a workbook once unpacked. Reading takes several times as much memory."""

MAX_TABLE_COLUMNS, MAX_TABLE_CELLS = 20_000, 10**8
"""More columns than a spreadsheet has. Empty cells count, as they take memory too."""

MAX_ARRAY_BYTES = 2**33
"""Of all the arrays in an .npz or HDF5 file, once unpacked."""


def unpacked_size(file: BinaryIO) -> int:
    """The bytes in a zip archive. Its reader never gives more than the archive declares."""
    with ZipFile(file) as archive:
        return sum(part.file_size for part in archive.infolist())


def require_shape(name: str, rows: int, columns: int) -> None:
    """Refuse a table that is too large, though its file may be small."""
    if columns > MAX_TABLE_COLUMNS or rows * columns > MAX_TABLE_CELLS:
        raise ValueError(
            f"{name} spans {rows:,} rows and {columns:,} columns, and the limits are {MAX_TABLE_COLUMNS:,} "
            f"columns and {MAX_TABLE_CELLS:,} cells. Use less of it, or clear any stray cell."
        )


def require_bytes(what: str, size: int, limit: int) -> None:
    """Refuse a file that is too large."""
    if size > limit:
        raise ValueError(
            f"{what} takes {size / 2**30:,.1f} GiB, and the limit is {limit / 2**30:g} GiB. Use less of it."
        )
