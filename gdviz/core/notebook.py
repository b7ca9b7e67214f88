"""The rich display of results in Jupyter."""

import base64
from functools import cached_property
from html import escape

from gdviz.core.errors import InputError


class NotebookDisplay:
    """Displays a figure above `message`. If rendering fails, the error replaces the figure."""

    @property
    def message(self) -> str:
        raise NotImplementedError

    def _render_png(self) -> bytes:
        """Return the figure. Raise InputError if it cannot be rendered, as when Qt cannot start."""
        raise NotImplementedError

    def _format_message_html(self) -> str:
        """Return the HTML that is displayed below the figure."""
        return f"<p>{escape(self.message)}</p>"

    @cached_property
    def _figure(self) -> bytes | InputError:
        """The rendered PNG, or the error that rendering raised."""
        try:
            return self._render_png()
        except InputError as error:
            return error

    def _repr_html_(self) -> str:
        if isinstance(self._figure, InputError):
            return f"{self._format_message_html()}<p><i>{escape(str(self._figure))}</i></p>"
        source = f"data:image/png;base64,{base64.b64encode(self._figure).decode()}"
        image = f'<img alt="Gradient descent" style="width: 100%; max-width: 800px" src="{source}">'
        return image + self._format_message_html()

    def _repr_png_(self) -> bytes | None:
        return None if isinstance(self._figure, InputError) else self._figure
