"""Reference optima, which are found independently of the run that is displayed."""
