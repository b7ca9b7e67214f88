"""User overrides for the reader's format detection."""

from dataclasses import dataclass

from gdviz.core.errors import InputError

# In order of preference: characters with fewer other uses come first.
SEPARATORS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "space": " "}
CHOICES = {
    "separator": tuple(SEPARATORS),
    "decimal": ("point", "comma"),
    "dates": ("dmy", "mdy", "ymd"),
    "century": ("past", "future"),
    "percent": ("fraction", "number"),
    "times": ("clock", "duration"),
}


@dataclass(frozen=True)
class ReadOptions:
    """Reader options, described in docs/data-files.md. None means automatic detection."""

    sheet: str | None = None  # a title, or a 1-based index
    dates: str | None = None
    decimal: str | None = None
    header: bool | None = None
    header_line: int | None = None
    separator: str | None = None
    encoding: str | None = None
    missing: tuple[str, ...] = ()  # missing-value codes; "none" disables detection of others
    transpose: bool | None = None
    century: str | None = None
    percent: str | None = None
    times: str | None = None
    keep: tuple[int, ...] = ()  # line numbers that are always read as data

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            if (value := getattr(self, name)) not in (None, *choices):
                raise InputError(f"--{name} must be {' or '.join(choices)}, got {value!r}.")
        if self.header_line is not None and self.header is False:
            raise InputError("--header-line cannot be combined with --no-header.")
        for flag, line in ("header-line", self.header_line), *(("keep", n) for n in self.keep):
            if line is not None and not 0 < line < 1e9:
                raise InputError(f"--{flag} must be from 1 to 999,999,999, got {line}.")
        try:
            b"ok".decode(self.encoding or "ascii", "replace")
        except LookupError, ValueError:
            raise InputError(f"--encoding must name a text codec, got {self.encoding!r}.") from None
