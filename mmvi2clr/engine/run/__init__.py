"""A run's life, from the check to the stop."""
