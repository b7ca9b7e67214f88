"""The declaration of one menu item or shortcut."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class ActionSpec:
    """Describes a QAction, which `Menus` creates.

    `menu_path` is a path such as "&File/&Export", or "" for a shortcut with no menu item. `enabled`
    and `checked` are predicates that are evaluated when the state changes. `starts_group` puts a
    separator above the item.
    """

    menu_path: str
    name: str
    text: str
    callback: Callable[[], object]
    shortcuts: str = ""  # alternatives are separated by semicolons
    status_tip: str = ""
    enabled: Callable[[], object] | None = None
    checked: Callable[[], object] | None = None
    starts_group: bool = False
    edits_text: bool = False  # if so, pending input is not committed first
    flushes_edits: bool = True  # whether a pending rate edit is applied first
