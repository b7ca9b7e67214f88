"""Automatic values for the settings that the user leaves unset."""
