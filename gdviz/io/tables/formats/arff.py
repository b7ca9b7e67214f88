"""Weka's ARFF files, which are delimited text below their attribute declarations."""

import re

from gdviz.core.errors import InputError
from gdviz.io.tables.formats.sheets import Sheet

_ATTRIBUTE = re.compile(r"""(?im)^[^\S\n]*@attribute\s+(?:'([^'\n]*)'|"([^"\n]*)"|([^\s{]+))""")
_DATA = re.compile(r"(?im)^[ \t]*@data\b.*")


def find_sheets(text: str, encoding: str) -> list[Sheet]:
    """Return `text` as a delimited table, with the attribute names on the line of @data."""
    head, *rest = _DATA.split(re.sub(r"(?m)^[ \t]*%.*", "", text), 1)
    if not rest or re.match(r"\s*\{", rest[0]):
        raise InputError("it is an ARFF file with sparse rows, or none. In Weka, save it as CSV")
    rows = re.sub(r"""(?<![^\s,])'([^'"\n]*)' *?(?![^\s,])""", r'"\1"', rest[0])
    separator = next((character for character in ",\t" if character in rows), " ")
    header = separator.join(f'"{"".join(name)}"' for name in _ATTRIBUTE.findall(head))
    table = ("\n" * head.count("\n") + header + rows).encode(encoding, "replace")
    options = {"header_line": head.count("\n") + 1, "decimal": "point"}
    return [Sheet("", lambda: table, options=options)]
