"""The diagnosis of a run, and the remedies that are offered for it."""
