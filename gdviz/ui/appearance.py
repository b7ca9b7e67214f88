"""The active theme: its color scheme, and the scale of its fonts and lines."""

from dataclasses import replace

from PySide6.QtCore import QObject, QSize, Qt, Signal
from PySide6.QtGui import QGuiApplication, QPixmapCache

from gdviz.state.preferences import Preferences
from gdviz.ui.theme import DARK, LIGHT, Theme

_PROJECTOR_SCALE = 1.35  # scale in projector mode at 1280 × 720; it grows with the screen
_ZOOM_STEP, _ZOOM_LEVELS = 1.1, range(-3, 7)


class Appearance(QObject):
    """Derives `theme` and `panel_theme` from the color scheme, zoom level and projector mode."""

    changed = Signal()

    def __init__(self, parent: QObject, preferences: Preferences) -> None:
        super().__init__(parent)
        self._preferences = preferences
        # The plots' cached layers must all fit, even at a device pixel ratio of 2.
        QPixmapCache.setCacheLimit(max(QPixmapCache.cacheLimit(), 200_000))
        self._screen_size: QSize | None = None
        self._zoom_levels = {False: 0, True: 0}  # keyed by `is_projecting`
        self.color_scheme = preferences.get_value("theme", "system")
        self._update_theme()
        QGuiApplication.styleHints().colorSchemeChanged.connect(self._update_theme)

    @property
    def is_projecting(self) -> bool:
        return self._screen_size is not None

    def set_color_scheme(self, color_scheme: str) -> None:
        """Set and save the color scheme: "system", "light" or "dark"."""
        self.color_scheme = color_scheme
        self._preferences.set_value("theme", color_scheme)
        self._update_theme()

    def set_projector_size(self, screen_size: QSize | None) -> None:
        """Scale the theme for a projector of `screen_size`, or for a window if it is None."""
        self._screen_size = screen_size
        self._update_theme()

    def change_zoom(self, steps: int) -> None:
        """Change the zoom level by `steps`, within its limits. A `steps` of 0 resets it."""
        zoom_level = self._zoom_levels[self.is_projecting] + steps if steps else 0
        if zoom_level in _ZOOM_LEVELS:
            self._zoom_levels[self.is_projecting] = zoom_level
            self._update_theme()

    def _update_theme(self) -> None:
        """Recompute `theme` and `panel_theme` from the scheme and zoom, and emit `changed`."""
        is_system_dark = QGuiApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
        self.is_dark = self.color_scheme == "dark" or (
            self.color_scheme != "light" and is_system_dark
        )
        scale = _ZOOM_STEP ** self._zoom_levels[self.is_projecting]
        if self._screen_size:
            scale *= max(
                1,
                _PROJECTOR_SCALE
                * min(self._screen_size.width() / 1280, self._screen_size.height() / 720),
            )
        self.theme: Theme = replace(
            DARK if self.is_dark else LIGHT, scale=scale, is_compact=self.is_projecting
        )
        # Only the presenter reads the side panel, so it is scaled less and leaves space for the
        # plots.
        self.panel_theme = (
            replace(self.theme, scale=max(1, scale / _PROJECTOR_SCALE))
            if self._screen_size
            else self.theme
        )
        self.changed.emit()
