"""Check a student's implementation of gradient descent."""
