"""The most that a table may hold. Input past a limit is refused before the work starts."""

COLUMNS = 20_000
LEVELS = 10_000
CLASSES = 1_000
CELL_CHARACTERS = 131_072  # Also the default limit of Python's csv module.
LINE_CHARACTERS = 1 << 24
UNPACKED_BYTES = 8 << 30  # Of a gzipped file that is read whole.
WORKBOOK_BYTES = 2 << 30  # Unpacked.
SHEET_CELLS = 200_000_000  # In the rectangle from A1 to a sheet's last cell.
