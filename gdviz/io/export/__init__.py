"""Exports that need no Qt: scripts, commands, CSV files and animation encoding."""
