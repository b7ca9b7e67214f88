"""Menu actions, their shortcuts and their handlers."""
