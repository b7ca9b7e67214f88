"""Delimited text: separator detection, and tokenizing with pandas."""

import io
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import chain, islice, pairwise, repeat, takewhile
from typing import Any

import numpy as np
import pandas as pd

from gdviz.core import limits
from gdviz.core.errors import InputError
from gdviz.core.types import Indices, ProgressCallback
from gdviz.io.tables import cell_flags as f
from gdviz.io.tables.cells import CELL_DTYPE
from gdviz.io.tables.grid import BLOCK_CELLS, HEAD_ROWS, Blocks, MarkGetter, Row, Rows
from gdviz.io.tables.layout import mark_labels
from gdviz.io.tables.options import SEPARATORS, ReadOptions
from gdviz.io.tables.source import check_shape

MAX_LINE_LENGTH = 1 << 17
CHUNK_SIZE = 1 << 19  # in characters; small enough to keep the GUI responsive
_ALL_BUT_QUOTES = bytes(set(range(256)) - set(b'"\n'))
_END_MARKER = '\1"'  # appended as a cell, to mark the end of a row and close any open quote


class TextGrid:
    """Text delimited by comma, semicolon, tab, bar or space. A single column uses tab."""

    names: Sequence[str] = ()

    def __init__(
        self, data: bytes, encoding: str, options: ReadOptions, report_progress: ProgressCallback
    ) -> None:
        self._data, self._encoding, self.report_progress = data, encoding, report_progress
        self._long_columns: frozenset[int] = frozenset()  # cells exceed MAX_CELL_BYTES
        if len(data) > limits.MAX_ROWS:
            check_shape(data.count(b"\n") - HEAD_ROWS, 1)
        sample = self._read_sample(options.header_line or 1)
        separator = SEPARATORS.get(options.separator or "")
        self.separator = separator or _detect_separator(sample, options.decimal, report_progress)

    def read_head(self, first_line: int) -> Rows:
        return _parse_rows(self._read_sample(first_line), self.separator, first_line)

    def read_rows(self, lines: Indices) -> Rows:
        rows = []
        for start, text, end in self._iter_chunks(1, CHUNK_SIZE // 4):
            if len(selected := lines[(start <= lines) & (lines < end)]):
                rows += _parse_rows(text, self.separator, start, set(selected.tolist()))
            if end > lines.max(initial=0):
                break
        return rows

    def iter_blocks(self, first_line: int, width: int, get_decimal_mark: MarkGetter) -> Blocks:
        """Yield blocks, prefetching the next on a thread while the decimal marks are unchanged."""
        marks: list[str | None] = []
        future: Future[list[np.ndarray]] | None = None
        with ThreadPoolExecutor(1) as pool:
            for block, next_block in pairwise(chain(self._split_blocks(first_line, width), [None])):
                assert block
                previous, marks = marks, [get_decimal_mark(index) for index in range(width - 1)]
                current, future = future if marks == previous else None, None
                if next_block and marks == previous:
                    future = pool.submit(self._parse_block, *next_block, marks)
                yield block[1], current.result() if current else self._parse_block(*block, marks)

    def _split_blocks(self, first_line: int, width: int) -> Iterator[tuple[str, Indices]]:
        """Yield the text of each block and the line numbers of its rows."""
        for start, text, end in self._iter_chunks(first_line, max(CHUNK_SIZE, 2000 * width)):
            check_shape(end - first_line, width - 1)
            text, lines = _join_lines(text, self.separator, start, end)
            # Cells have a fixed size, so limit the rows per block when the table is wide.
            step = max(2000, BLOCK_CELLS // width)
            parts = re.findall(rf"(?:.*\n){{1,{step}}}", text) if len(lines) > step else [text]
            for index, part in enumerate(parts):
                yield part, lines[index * step : (index + 1) * step]

    def _parse_block(self, text: str, lines: Indices, marks: list[str | None]) -> list[np.ndarray]:
        """Return one column for each of the decimal `marks`, and one for surplus cells."""
        # pandas accepts one decimal mark. An unused character restricts it to integers.
        mark = max((m for m in marks if m and m != self.separator), default="")
        dtypes: dict[Any, str] = {i: CELL_DTYPE for i, m in enumerate(marks) if m != mark}
        dtypes |= dict.fromkeys(self._long_columns, "O")
        dtypes[len(marks)], width = "S8", len(marks) + 1  # only used to detect surplus cells
        frame = _read_csv(text, lines, self.separator, width, dtype=dtypes, decimal=mark or "\2")
        columns = [np.asarray(column.array, dtypes.get(i))[1:] for i, column in frame.items()]
        ends = {i: columns[i][:, None].view("u1")[:, -1] for i in dtypes if dtypes[i] == CELL_DTYPE}
        if truncated := {index for index, last in ends.items() if last.any()}:
            self._long_columns |= truncated
            return self._parse_block(text, lines, marks)
        return columns

    def _iter_chunks(self, first_line: int, size: int) -> Iterator[tuple[int, str, int]]:
        """Yield (start line, text, end line) of whole lines, preferably ending outside quotes."""
        raw = io.BytesIO(self._data)
        stream = io.TextIOWrapper(raw, self._encoding, errors="replace")
        for _ in islice(stream, first_line - 1):
            self.report_progress(0.0)
        sizes = chain([size // 16], repeat(size))  # the first is parsed as text, so keep it short
        while text := stream.read(next(sizes)) + stream.readline(MAX_LINE_LENGTH):
            if '"' in text and text.count('"') % 2:
                for _ in range(100):  # extend it to the line that closes the quote
                    text += (line := stream.readline(MAX_LINE_LENGTH))
                    if line.count('"') % 2:
                        break
            if len(text) - text.rfind("\n") > MAX_LINE_LENGTH:
                raise InputError(f"it has a line of more than {MAX_LINE_LENGTH:,} characters")
            for padding in "\0\ufeff\x1a":  # from fixed-width exports, concatenation and DOS
                if padding in text:
                    text = text.replace(padding, "")
            self.report_progress(0.9 * raw.tell() / len(self._data))
            if not text.endswith("\n"):
                text += "\n"
            codes = np.frombuffer(text.encode(errors="replace"), np.uint8)
            end = first_line + int(np.count_nonzero(codes == ord("\n")))  # faster than str.count
            yield first_line, text, end
            first_line = end

    def _read_sample(self, first_line: int) -> str:
        """Return HEAD_ROWS lines for layout detection, not counting comments and prose."""
        _, text, _ = next(self._iter_chunks(first_line, 32 * MAX_LINE_LENGTH), (0, "", 0))
        if not text.strip():
            raise InputError("it is empty" if first_line == 1 else f"it has no line {first_line}")
        rows = re.finditer(r"(?:[#%].*\n|[^\d\n]*\n)*+(?:.*\n)?", text)
        return "".join(row[0] for row in islice(rows, HEAD_ROWS))


def _join_lines(text: str, separator: str, start_line: int, end_line: int) -> tuple[str, Indices]:
    """Return `text` with one row per line, and the line number at which each row starts."""
    quotes = text.encode(errors="replace").translate(None, _ALL_BUT_QUOTES) if '"' in text else b""
    if b'"' not in quotes.replace(b'""', b""):
        return text, np.arange(start_line, end_line)
    lines = dict(enumerate(text.split("\n")[:-1], start_line))
    unbalanced = [number for number, line in lines.items() if line.count('"') % 2]
    for start, stop in zip(unbalanced, [*unbalanced[1:], 0], strict=True):
        before, _, opened = lines.get(start, "").replace('""', "").rpartition('"')
        closed, quote, after = lines.get(stop, "").replace('""', "").partition('"')
        if start not in lines or before.split(separator)[-1].strip():
            continue  # a closing quote, or an inch mark
        adjacent = opened.split(separator)[0] + closed.split(separator)[-1]
        is_ditto = (opened or closed) and not adjacent.strip()
        # A quoted cell continues to the line that closes it. Any other unpaired quote is literal.
        if quote and not after.split(separator)[0].strip() and not is_ditto:
            lines[start] = " ".join([lines[start], *map(lines.pop, range(start + 1, stop + 1))])
        else:
            lines[start] = "”".join(lines[start].rsplit('"', 1))
    return "\n".join(lines.values()) + "\n", np.array(list(lines))


def _read_csv(text: str, lines: Indices, separator: str, width: int, **kwargs: Any) -> pd.DataFrame:
    """Tokenize `text`, after a prepended row of zeros that fixes `width` for ragged rows."""
    data = io.BytesIO(f"{separator.join('0' * width)}\n{text}".encode(errors="replace"))
    kwargs.update(skip_blank_lines=False, skipinitialspace=" " in text)  # skipping slows the parser
    kwargs.update(sep=r"\s+" if separator == " " else separator, header=None, usecols=range(width))
    with suppress(pd.errors.ParserError):
        frame: pd.DataFrame = pd.read_csv(data, na_filter=False, low_memory=False, **kwargs)
        if len(frame) == len(lines) + 1:
            return frame
    raise InputError(f"its quotation marks do not pair up, from line {lines[0]} on")


def _parse_rows(text: str, separator: str, first_line: int, subset: set[int] | None = None) -> Rows:
    """Return the non-blank rows of `text`, or only those whose line numbers are in `subset`."""
    text, lines = _join_lines(text, separator, first_line, first_line + text.count("\n"))
    numbered = zip(lines.tolist(), text.split("\n"), strict=False)
    records = {n: row for n, row in numbered if row.strip() and (not subset or n in subset)}
    counts = (len(row.split(separator.strip(" ") or None)) for row in records.values())
    # Only a subset, which may be transposed, can usefully exceed MAX_COLUMNS.
    width = 1 + min(max(counts, default=1), MAX_LINE_LENGTH if subset else limits.MAX_COLUMNS + 1)
    text = "".join(f"{row}{separator}{_END_MARKER}\n" for row in records.values())
    table = _read_csv(text, np.array(list(records)), separator, width, dtype=object).to_numpy()[1:]
    return [
        Row(line, [cell.strip() for cell in takewhile(_END_MARKER.__ne__, cells)], row)
        for (line, row), cells in zip(records.items(), table, strict=True)
    ]


def _detect_separator(sample: str, decimal: str | None, report_progress: ProgressCallback) -> str:
    """Return the separator that gives the most regular rows of values."""
    splits = {}
    for separator in SEPARATORS.values():
        if separator in sample or separator == "\t" or (separator == " " and "\t" in sample):
            rows = mark_labels(_parse_rows(sample, separator, 1))
            splits[separator] = [row for row in rows if row.flags]
            report_progress(0.0)
    scores, single = {key: _score_rows(rows) for key, rows in splits.items()}, splits["\t"]
    best = next(s for s, score in scores.items() if score >= 0.8 * max(scores.values()))
    count = sum(row.numeric == {0} and len(row.flags) == 1 for row in single)
    if best == "," and count >= scores[best] and decimal != "point":
        # 1,5 on every line is two columns, unless a single name is directly above it.
        has_name = not single[0].numeric and "," not in single[0].text
        if decimal or (has_name and single[1].line == single[0].line + 1):
            return "\t"
    return "\t" if count > 2 * scores[best] else best


def _score_rows(rows: Rows) -> float:
    """Score a split by its count of equal-width value rows, with a bonus for a matching header."""
    header_widths = {len(row.cells) for row in rows if not row.numeric}
    text_widths = {len(row.cells) for row in rows if not re.search(r"\d", row.text)}
    widths: Counter[int] = Counter()
    for row in rows:  # below a header, `170 cm,65 kg` counts as a row of values
        tokens = (row.cells[index].split() for index in row.find_columns(f.TEXT))
        is_merged = any(len(t) > 1 and all(f.get_flags(c) & f.NUMBER for c in t) for t in tokens)
        if row.numeric or (len(row.cells) in text_widths and re.search(r"\d", row.text)):
            widths[len(row.cells)] += 1 if is_merged else 2
    del widths[1]
    width, count = widths.most_common(1)[0] if widths else (0, 0)
    return count / 2 * (1.3 if width in header_widths else 1)
