"""The window's control panels, readouts and dialogs."""
