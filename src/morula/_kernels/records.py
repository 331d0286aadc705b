"""Where the records of delimited text end, so that a file can be parsed in independent pieces."""

import numpy as np

from morula._kernels.jit import helper, kernel
from morula._types import Array

_TILE_BYTES = 4096  # counted at a time, in 16-bit counters
_TAIL_BYTES = 16 * _TILE_BYTES  # at the end of the text, always read byte by byte to find the last record's end
_LF = ord("\n")
_CR = ord("\r")
_SPACE = ord(" ")


@kernel
def whole_records(text: Array, separator: int, quote: int) -> tuple[int, int, int, int, int, bool]:
    """Measure the complete records at the start of `text`, an array of bytes with one to spare at its end.

    Returns their number of bytes, of records, of lines and of separators; roughly the length of the longest; and
    whether all are plain, which means that quotes only enclose whole cells and that no line ends in a lone CR.
    """
    n_bytes = len(text) - 1
    end = n_records = n_lines = n_separators = longest = 0  # up to the end of the last complete record
    lines_so_far = separators_so_far = record_start = 0
    is_plain = True
    in_quotes = False
    quote_may_open = True
    for start in range(0, n_bytes, _TILE_BYTES):
        stop = min(n_bytes, start + _TILE_BYTES)
        longest = max(longest, stop - record_start)
        n_special, tile_lines, tile_separators = _count_bytes(text, start, stop, separator, quote)
        if not n_special and not in_quotes and stop + _TAIL_BYTES < n_bytes:  # each line is a record
            n_records += tile_lines
            lines_so_far += tile_lines
            separators_so_far += tile_separators
            if tile_lines:
                record_start = start
            quote_may_open = text[stop - 1] == separator or text[stop - 1] == _LF
            continue
        for i in range(start, stop):
            byte, next_byte = text[i], text[i + 1]
            ends_line = byte == _LF or (byte == _CR and next_byte != _LF)
            lines_so_far += int(ends_line)
            if in_quotes:
                in_quotes = byte != quote
                quote_may_open = not in_quotes and next_byte == quote  # a doubled quote
                is_plain &= in_quotes or next_byte in (quote, separator, _LF, _CR)
            elif byte == quote:
                in_quotes = quote_may_open
                is_plain &= quote_may_open
            else:
                quote_may_open = byte == separator or ends_line or (quote_may_open and byte == _SPACE)
                is_plain &= not (byte == _SPACE and next_byte == quote) and not (ends_line and byte == _CR)
                separators_so_far += int(byte == separator)
                if ends_line:
                    n_records += 1
                    end = record_start = i + 1
                    n_lines, n_separators = lines_so_far, separators_so_far
    return end, n_records, n_lines, n_separators, longest, is_plain


@helper
def _count_bytes(text: Array, start: int, stop: int, separator: int, quote: int) -> tuple[int, int, int]:
    """How many of `text[start:stop]` are quotes or lone CRs, how many are LFs, and how many are separators."""
    # The casts keep the counters narrow, so that more of them fit in a vector.
    n_special = n_line_feeds = n_separators = np.uint16(0)
    for i in range(np.uint64(start), np.uint64(stop)):
        byte = text[i]
        is_lone_cr = (byte == _CR) & (text[i + np.uint64(1)] != _LF)
        n_special = np.uint16(n_special + ((byte == quote) | is_lone_cr))
        n_line_feeds = np.uint16(n_line_feeds + (byte == _LF))
        n_separators = np.uint16(n_separators + (byte == separator))
    return int(n_special), int(n_line_feeds), int(n_separators)
