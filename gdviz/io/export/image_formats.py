"""The image export formats, importable before Qt is loaded."""

IMAGE_SUFFIXES = ".png", ".svg", ".gif", ".pdf", ".html"


def get_default_shape(suffix: str) -> str:
    """Return the name of the default figure shape for the file type `suffix`."""
    return "slide" if suffix == ".gif" else "page"
