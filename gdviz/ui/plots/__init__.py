"""Plot widgets, which draw a `Frame` and emit signals for user gestures."""
