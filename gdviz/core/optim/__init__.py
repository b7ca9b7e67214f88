"""Optimizers, schedules, the training loop and its stopping criteria."""
