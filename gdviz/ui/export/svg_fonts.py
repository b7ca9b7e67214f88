"""Font fallbacks and text widths for SVG viewers that lack the font used for layout."""

import re
from functools import cache
from html import escape, unescape

from PySide6.QtGui import QFont, QFontInfo, QFontMetricsF

_TEXT_ELEMENT = re.compile(r"<text (?P<attributes>[^>]*)>(?P<text>[^<]*)</text>")
_ATTRIBUTE = re.compile(r'([\w:-]+)="([^"]*)"')
_SANS_SERIF_FAMILIES = ["Helvetica", "Arial", "sans-serif"]


def add_font_fallbacks(svg: str) -> str:
    """Give each text element in QSvgGenerator's output fallback fonts and its laid-out width.

    Qt writes only the requested families, which may be an alias that no browser knows, and
    positions each element for that font's widths.
    """

    @cache
    def resolve_font(family: str, size: str, weight: str, style: str) -> tuple[QFontMetricsF, str]:
        families = family.split(",")
        font = QFont(families)
        font.setPixelSize(round(float(size)))
        font.setWeight(QFont.Weight(int(weight)))
        font.setItalic(style != "normal")
        *fallbacks, generic_family = families if families[-1] == "serif" else _SANS_SERIF_FAMILIES
        names = (f"'{name}'" for name in dict.fromkeys([QFontInfo(font).family(), *fallbacks]))
        return QFontMetricsF(font), ", ".join([*names, generic_family])

    def rewrite_element(match: re.Match[str]) -> str:
        attributes = dict(_ATTRIBUTE.findall(match["attributes"]))
        keys = "font-family", "font-size", "font-weight", "font-style"
        metrics, families = resolve_font(*(unescape(attributes[key]) for key in keys))
        attributes["font-family"] = escape(families, quote=False)
        attributes["textLength"] = f"{metrics.horizontalAdvance(unescape(match['text'])):.2f}"
        attributes["lengthAdjust"] = "spacingAndGlyphs"
        formatted = " ".join(f'{key}="{value}"' for key, value in attributes.items())
        return f"<text {formatted}>{match['text']}</text>"

    return _TEXT_ELEMENT.sub(rewrite_element, svg)
