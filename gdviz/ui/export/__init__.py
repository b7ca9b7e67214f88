"""Offscreen rendering of figures, animations and web pages."""
