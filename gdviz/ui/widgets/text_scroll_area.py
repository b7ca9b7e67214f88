"""A wrapped label that grows with its text up to a maximum height, and then scrolls."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QLabel, QScrollArea, QSizePolicy


class TextScrollArea(QScrollArea):
    """A scroll area whose preferred height is that of `label` at the current width."""

    def __init__(self, label: QLabel) -> None:
        super().__init__(widgetResizable=True)
        self._label = label
        self.setObjectName("text_scroll_area")
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setWidget(label)
        label.setAutoFillBackground(False)
        policy = QSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        policy.setHeightForWidth(True)
        self.setSizePolicy(policy)

    def set_text(self, text: str) -> None:
        """Set the label's text, and scroll to the top if it changed."""
        if text != self._label.text():
            self._label.setText(text)
            self.verticalScrollBar().setValue(0)
        self.updateGeometry()  # the font may have changed too

    def heightForWidth(self, width: int) -> int:
        """Return the label's wrapped height at `width`, capped at the maximum height."""
        return min(self._label.heightForWidth(width), self.maximumHeight())

    def minimumSizeHint(self) -> QSize:
        """Return the height of one line of text, with no minimum width."""
        return QSize(0, self._label.fontMetrics().height())

    def sizeHint(self) -> QSize:
        """Return the minimum size, so that `heightForWidth` determines the height."""
        return self.minimumSizeHint()
