"""The dialog that previews a parsed file, and lets the user correct the read options."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QSize, Qt, Slot
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QDialog, QFrame, QProgressBar, QWidget

from gdviz.core import formatting
from gdviz.io.preview import MAX_PREVIEW_COLUMNS, Preview
from gdviz.state.previewer import Previewer
from gdviz.ui.panels.preview_lines import LinesView
from gdviz.ui.panels.preview_settings import ReadOptionsForm
from gdviz.ui.widgets.basic import (
    create_button,
    create_hbox,
    create_label,
    create_vbox,
    set_widget_name,
)

_HINT = (
    "Double-click a line to take the names from it. Tick one that was left out to bring it back."
)


class PreviewDialog(QDialog):
    """Displays the state of `previewer` for one file, and is deleted on closing."""

    def __init__(self, parent: QWidget, previewer: Previewer) -> None:
        super().__init__(parent)
        self._previewer = previewer
        self._displayed_preview: Preview | None = None
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        # Any click moves the focus here, which commits the field being edited.
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setWindowTitle("How the file was read")
        self.message_label = create_label(role="sentence", wrap=True, ignore_width_hint=True)
        self.answer_buttons = [
            create_button(
                "",
                "Answer the question",
                partial(self._apply_answer, index),
                "" if index else "primary",
            )
            for index in range(3)
        ]
        self.banner = set_widget_name(QFrame(), "toast")
        layout = create_hbox(self.message_label, *self.answer_buttons, stretch=self.message_label)
        layout.setContentsMargins(14, 10, 10, 10)
        self.banner.setLayout(layout)
        self.name_label = create_label(role="title")
        self.summary_label = create_label(role="muted", ignore_width_hint=True)
        self.lines_view, self.options_form = LinesView(), ReadOptionsForm(previewer)
        self.notes_label = create_label(role="note", wrap=True, ignore_width_hint=True)
        self.notes_label.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.progress_bar = set_widget_name(QProgressBar(textVisible=False), "Progress")
        self.open_button = create_button(
            "Open" if previewer.is_new_file else "Apply",
            "Use this reading (Enter)",
            previewer.accept,
            "primary",
        )
        self.cancel_button = create_button("Cancel", "Keep things as they were (Esc)", self.reject)
        for push_button in (
            *self.answer_buttons,
            self.open_button,
            self.cancel_button,
            self.options_form.reset_button,
        ):
            push_button.setAutoDefault(False)
        self._create_layout(parent)

        self.lines_view.header_line_selected.connect(self.options_form.set_header_line)
        self.lines_view.line_inclusion_changed.connect(self._set_line_included)
        self.rejected.connect(previewer.close)
        previewer.closed.connect(self.close)
        previewer.changed.connect(self._update_widgets)
        previewer.worker.changed.connect(self._update_progress)
        self._update_widgets()
        self.setFocus()

    def _create_layout(self, parent: QWidget) -> None:
        self.ensurePolished()
        line_height = self.fontMetrics().height()
        side_panel = QWidget()
        side_panel.setLayout(
            create_vbox(self.options_form, self.notes_label, spacing=14, stretch=self.notes_label)
        )
        side_panel.setFixedWidth(19 * line_height)
        self.progress_bar.setFixedWidth(8 * line_height)
        hint_label = create_label(_HINT, "muted", ignore_width_hint=True)
        layout = create_vbox(
            create_hbox(
                self.name_label, self.summary_label, spacing=10, stretch=self.summary_label
            ),
            self.banner,
            body := create_hbox(self.lines_view, side_panel, spacing=14, stretch=self.lines_view),
            create_hbox(
                hint_label,
                self.progress_bar,
                self.cancel_button,
                self.open_button,
                stretch=hint_label,
            ),
            spacing=10,
        )
        layout.setStretchFactor(body, 1)
        layout.setContentsMargins(16, 14, 16, 14)
        self.setLayout(layout)
        self.resize(
            QSize(76 * line_height, 42 * line_height).boundedTo(parent.size() - QSize(60, 60))
        )

    @Slot()
    def _update_widgets(self) -> None:
        """Show the current preview's lines, options, summary, question and notes."""
        if (preview := self._previewer.preview) is None:
            return
        self.options_form.set_preview(preview)
        self._update_progress()
        if preview is self._displayed_preview:
            return
        self._displayed_preview, question = preview, preview.question
        self.lines_view.set_preview(preview)
        self.name_label.setText(formatting.truncate_text(preview.source.name, 60))
        self.summary_label.setText(_format_summary(preview))
        self.message_label.setText(
            formatting.truncate_text(question.text if question else preview.message, 300)
        )
        self.banner.setVisible(bool(self.message_label.text()))
        labels = [answer.label for answer in question.answers] if question else []
        for push_button, text in zip(self.answer_buttons, [*labels, "", "", ""], strict=False):
            push_button.setText(text.replace("&", "&&"))
            push_button.setAccessibleName(text or "Answer")
            push_button.setVisible(bool(text))
        notes = preview.table.notes if preview.table else ()
        self.notes_label.setText(
            "\n".join(formatting.truncate_text(note, 130) for note in notes[:4])
        )

    @Slot()
    def _update_progress(self) -> None:
        """Show the progress of a pending read, and enable Open unless the preview is unusable."""
        is_current = self._previewer.is_up_to_date
        self.progress_bar.setVisible(not is_current)
        self.progress_bar.setValue(round(100 * self._previewer.worker.progress))
        self.open_button.setEnabled(not is_current or self._previewer.is_acceptable)

    def _apply_answer(self, index: int) -> None:
        """Read the file again with the options of answer `index` to the preview's question."""
        if self._displayed_preview and (question := self._displayed_preview.question):
            self._previewer.set_read_options(
                question.answers[index].apply_to(self._previewer.options)
            )

    @Slot(int, bool)
    def _set_line_included(self, line_number: int, is_included: bool) -> None:
        """Add `line_number` to the lines that are forced to be data, or remove it, and re-read."""
        read_options = self._previewer.options
        line_numbers = (
            {*read_options.keep, line_number}
            if is_included
            else {*read_options.keep} - {line_number}
        )
        self._previewer.set_read_options(replace(read_options, keep=tuple(sorted(line_numbers))))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Accept the preview on Enter, unless that key has just committed a field."""
        if event.key() not in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            super().keyPressEvent(event)
        elif self._previewer.is_up_to_date:
            self._previewer.accept()


def _format_summary(preview: Preview) -> str:
    """Format the table's size and its selected columns."""
    if (table := preview.table) is None:
        return ""
    column_count = len(table.columns)
    parts = [
        (
            f"{formatting.format_count(len(table), 'row')}, "
            f"{formatting.format_count(column_count, 'column')}"
        )
    ]
    if column_count > MAX_PREVIEW_COLUMNS:
        parts[0] += f" (the first {MAX_PREVIEW_COLUMNS} are shown)"
    if (data := preview.data) is not None:
        x = formatting.format_list([x_column.name for x_column in data.x_columns], 2)
        y = data.y_column.name
        parts.append(f"{formatting.truncate_text(y, 30)} against {formatting.truncate_text(x, 40)}")
    return "  ·  ".join(parts)
