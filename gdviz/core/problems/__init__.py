"""Optimization problems: a model composed with a loss, and what is known of the minimum."""
