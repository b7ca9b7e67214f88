"""The dialog that selects a figure's format and content, with a preview."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QSize, Qt, QTimer, Slot
from PySide6.QtGui import QPixmap
from PySide6.QtWidgets import QDialog, QWidget

from gdviz.scene.scene import Scene
from gdviz.state.worker import Worker
from gdviz.ui.export.figure import Figure, FigureOptions
from gdviz.ui.export.incremental_render import IncrementalRender, RenderSteps
from gdviz.ui.widgets.basic import (
    create_button,
    create_form_layout,
    create_hbox,
    create_label,
    create_labeled_checkbox,
    create_vbox,
    set_widget_name,
)
from gdviz.ui.widgets.inputs import OptionComboBox
from gdviz.viewmodel.frame import Frame
from gdviz.viewmodel.plot_registry import (
    PLOT_SPECS,
    list_cards,
    list_tabs,
    select_cards,
    select_tab,
)

_FORMAT_TITLES = {".png": "PNG, for print", ".svg": "SVG", ".pdf": "PDF", ".gif": "Animated GIF"}
_SHAPE_TITLES = {
    "page": "Page, 5:3",
    "slide": "Slide, 16:9",
    "column": "Column, 4:3",
    "square": "Square",
}
_PREVIEW_SIZE = QSize(660, 440)


class ExportDialog(QDialog):
    """Previews `frame`, and calls `on_export` with the chosen file suffix and options."""

    def __init__(
        self,
        parent: QWidget,
        frame: Frame,
        options: FigureOptions,
        on_export: Callable[[str, FigureOptions], object],
        pdf_page: Scene | None,
        worker: Worker,
    ) -> None:
        """`pdf_page` is the open lesson's page as printed, or None. `worker` computes previews."""
        super().__init__(parent)
        self.setWindowTitle("Export a figure")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._frame, self._on_export = frame, on_export
        self._pdf_page, self._worker = pdf_page, worker
        self._pdf_frame: Frame | None = None
        self._card_keys = select_cards(frame.scene)
        self.options = replace(options, plots=None)
        self.preview = set_widget_name(create_label(wrap=True), "Preview")
        self.preview.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.preview.setFixedSize(_PREVIEW_SIZE)
        self.format_combo_box = OptionComboBox(
            "Format", "A PDF of a lesson has a page for each page", self._select_format
        )
        self.format_combo_box.setMinimumContentsLength(12)
        self.format_combo_box.set_items(_FORMAT_TITLES, ".png")
        self.shape_combo_box = OptionComboBox(
            "Size", "The figure's shape", lambda key: self._refresh_preview(shape=key)
        )
        titles = {key: card.label for key, card in list_cards().items()}
        if not (tab := list_tabs()[select_tab(frame.scene)]).slice_dimensions:
            titles["side"] = tab.label  # the default label is "Landscape"
        self.card_checkboxes = {
            name: create_labeled_checkbox(
                title, "Whether the figure has it", partial(self._set_card_included, name)
            )
            for name, title in titles.items()
            if PLOT_SPECS[name].applies_to(frame.scene)
        }
        texts = {"caption": "Caption", "verdict": "Verdict", "dark": "Dark background"}
        self.option_checkboxes = {
            name: create_labeled_checkbox(text, text, partial(self._set_flag, name))
            for name, text in texts.items()
        }
        export_button = create_button(
            "Export…", "Choose a name for it", self._accept_and_export, "primary"
        )
        export_button.setDefault(True)
        controls = create_vbox(
            create_form_layout({"Format": self.format_combo_box, "Size": self.shape_combo_box}),
            *(create_label("PLOTS", "heading"), *self.card_checkboxes.values()),
            *(create_label("ALSO", "heading"), *self.option_checkboxes.values()),
            None,
            create_hbox(create_button("Cancel", "Export nothing", self.reject), export_button),
        )
        layout = create_hbox(self.preview, controls, spacing=16)
        layout.setContentsMargins(16, 16, 16, 16)
        self.setLayout(layout)
        self._render: IncrementalRender[None] | None = None
        self._timer = QTimer(self, singleShot=True, interval=1)
        self._timer.timeout.connect(self._advance_render)
        self.finished.connect(self._cancel_render)
        self.finished.connect(worker.cancel_jobs)
        self._refresh_preview()

    def _select_format(self, suffix: str) -> None:
        """Refresh the preview for the format `suffix`. A GIF switches to the slide shape."""
        self._refresh_preview(shape="slide" if suffix == ".gif" else self.options.shape)

    def _set_flag(self, name: str, is_checked: bool) -> None:
        """Set the boolean figure option `name`, and refresh the preview."""
        self.options = replace(self.options, **{name: is_checked})  # type: ignore[arg-type]
        self._refresh_preview()

    def _set_card_included(self, key: str, is_checked: bool) -> None:
        """Add or remove card `key`, keeping at least one, and refresh the preview."""
        other_keys = tuple(other_key for other_key in self._card_keys if other_key != key)
        self._card_keys = (*other_keys, key) if is_checked or not other_keys else other_keys
        self.options = replace(self.options, plots=self._card_keys)
        self._refresh_preview()

    def _refresh_preview(self, shape: str | None = None) -> None:
        """Apply `shape`, update the controls from `options`, and restart the preview's render."""
        self.options = replace(self.options, shape=shape or self.options.shape)
        self.shape_combo_box.set_items(_SHAPE_TITLES, self.options.shape)
        for name, check_box in self.card_checkboxes.items():
            check_box.setChecked(name in self._card_keys)
        for name, check_box in self.option_checkboxes.items():
            check_box.setChecked(getattr(self.options, name))
        self._cancel_render()
        self._worker.cancel_jobs()
        if self._pdf_page is None or self.format_combo_box.currentData() != ".pdf":
            self._start_render(self._frame)
        elif self._pdf_frame:
            self._start_render(self._pdf_frame)
        else:
            self.preview.setText("Computing the page…")
            compute = partial(Frame.from_scene, self._pdf_page)
            self._worker.submit_job(compute, self._set_pdf_frame, self.preview.setText)

    def _set_pdf_frame(self, frame: Frame) -> None:
        """Cache the computed frame of the PDF page, and start rendering its preview."""
        self._pdf_frame = frame
        self._start_render(frame)

    def _start_render(self, frame: Frame) -> None:
        """Start rendering the preview, after computing any missing plot data on the worker."""
        if self.options.plots and frame.with_cards(self.options.plots).find_missing_requests():
            self.preview.setText("Computing the plots…")
            prepare = partial(self.options.prepare_frame, frame)
            self._worker.submit_job(prepare, self._start_render, self.preview.setText)
            return
        self._render = IncrementalRender(self._iter_preview_steps(frame))
        self._timer.start()

    @property
    def is_busy(self) -> bool:
        """Whether the preview is still being computed or rendered."""
        return self._timer.isActive() or self._worker.is_busy

    @Slot()
    def _advance_render(self) -> None:
        """Run one time slice of the preview's render, and schedule another if it is unfinished."""
        if self._render and not self._render.run_time_slice():
            self._timer.start()

    @Slot()
    def _cancel_render(self) -> None:
        self._timer.stop()
        if self._render:
            self._render.cancel_steps()

    def _iter_preview_steps(self, frame: Frame) -> RenderSteps[None]:
        """Render `frame` in steps, then show the scaled image in the preview label."""
        figure, pixel_ratio = Figure(self.options), self.devicePixelRatioF()
        try:
            render = figure.render_image(frame, max(pixel_ratio, 1.2))
            yield
            while not render.run_time_slice():
                yield
        finally:
            figure.cancel_and_delete()
        image = render.result
        scaling_modes = (
            Qt.AspectRatioMode.KeepAspectRatio,
            Qt.TransformationMode.SmoothTransformation,
        )
        pixmap = QPixmap.fromImage(image.scaled(_PREVIEW_SIZE * pixel_ratio, *scaling_modes))
        pixmap.setDevicePixelRatio(pixel_ratio)
        self.preview.setPixmap(pixmap)

    @Slot()
    def _accept_and_export(self) -> None:
        self.accept()
        self._on_export(self.format_combo_box.currentData(), self.options)
