"""Readers for formats other than delimited text, which import their libraries lazily."""
