"""Hyperparameter sweeps: the result of each value of one option, with the others fixed."""
