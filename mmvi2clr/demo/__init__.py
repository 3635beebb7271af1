"""A first run, on generated videos or on the user's own."""
