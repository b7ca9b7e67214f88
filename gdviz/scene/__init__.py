"""The immutable values that are saved: scenes, view state and lessons."""
