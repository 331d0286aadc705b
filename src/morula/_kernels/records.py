"""Where the records of delimited text end, so that a file can be parsed in independent pieces."""

import numpy as np

from morula._kernels.jit import kernel
from morula._types import Array

_TILE = 4096
_LF, _CR = 10, 13


@kernel
def whole_records(text: Array, separator: int, quote: int) -> tuple[int, int, int, int, int, bool]:
    """Of the complete records: their bytes, number, lines and separators, roughly the longest, and if all are plain.

    Plain means that quotes only enclose whole cells and that no line ends in a lone CR. `text` has one byte to
    spare at its end.
    """
    n = len(text) - 1
    end = records = lines = separators = longest = 0
    line_count = separator_count = last_end = 0
    plain, quoted, opens = True, False, True
    for start in range(0, n, _TILE):
        stop = min(n, start + _TILE)
        odd = feeds = marks = np.uint16(0)
        for i in range(np.uint64(start), np.uint64(stop)):
            byte = text[i]
            odd = np.uint16(odd + ((byte == quote) | ((byte == _CR) & (text[i + np.uint64(1)] != _LF))))
            feeds = np.uint16(feeds + (byte == _LF))
            marks = np.uint16(marks + (byte == separator))
        longest = max(longest, stop - last_end)
        if not odd and not quoted and stop + 16 * _TILE < n:  # far from the end, counts are all that is needed
            records, line_count, separator_count = (
                records + int(feeds),
                line_count + int(feeds),
                separator_count + int(marks),
            )
            last_end = start if feeds else last_end
            opens = text[stop - 1] == separator or text[stop - 1] == _LF
            continue
        for i in range(start, stop):
            byte, following = text[i], text[i + 1]
            ends_line = byte == _LF or (byte == _CR and following != _LF)
            line_count += ends_line
            if quoted:
                quoted = byte != quote
                opens = not quoted and following == quote
                plain &= quoted or following in (quote, separator, _LF, _CR)
            elif byte == quote:
                quoted = opens
                plain &= opens
            else:
                opens = byte == separator or ends_line or (opens and byte == 32)
                plain &= not (byte == 32 and following == quote) and not (ends_line and byte == _CR)
                separator_count += byte == separator
                if ends_line:
                    records += 1
                    end = last_end = i + 1
                    lines, separators = line_count, separator_count
    return end, records, lines, separators, longest, plain
