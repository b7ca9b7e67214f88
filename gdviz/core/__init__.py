"""The numerical core. It imports no Qt, no pandas and no views."""
