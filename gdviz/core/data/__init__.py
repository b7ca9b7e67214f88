"""Tables, column selection, validation splits and feature preprocessing."""
