"""Losses, penalties and the objective functions that are built from them."""
