"""Notes about defaults that the user may not have intended."""

from gdviz.core.data.dataset import Dataset


def suggest_log_loss(data: Dataset, option: str) -> list[str]:
    """Return a note naming `option` if a linear model regresses on a y of 0s and 1s."""
    if data.class_names or data.formula or not data.has_binary_target:
        return []
    return [f"y is all 0s and 1s, and is fitted by least squares. To classify it, give {option}."]
