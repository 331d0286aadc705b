"""Sizes past which input is refused. docs/limits.md gives the reasons."""

MAX_COLUMNS = 20_000
MAX_COLUMNS_FILE_BYTES = 20_000_000
MAX_NUMBER = 1e150  # a larger one would overflow when squared
MAX_LEVELS = 1_000_000
MAX_CLUSTERS = 10_000
MAX_EXPLAINED_CLUSTERS = 1_000
MAX_LEVELS_TIMES_CLUSTERS = 100_000_000
MAX_CELL_CHARACTERS = 131_072  # what the csv module takes
MAX_LINE_BYTES = 16_000_000
MAX_UNPACKED_RATIO = 500
MAX_PACKED_LAYERS = 2  # such as a .csv.gz in a zip archive
ALWAYS_UNPACKED_BYTES = 100_000_000
MAX_WORKBOOK_BYTES = 2_000_000_000
MAX_WORKBOOK_CELLS = 100_000_000
MAX_JSON_CELLS_PER_VALUE = 100  # where records lack most keys
ALWAYS_READ_JSON_CELLS = 20_000_000
MAX_GODEL_DIGITS_IN_ALL = 3_000_000_000
MAX_MODEL_BYTES = 2_000_000_000
MAX_OUTCOME_LEVELS = 30
MAX_LADDER_STEPS = 60  # from the fitted number of clusters to any other
MAX_TABLE_CELLS = 5_000_000  # in the workbook of tables
