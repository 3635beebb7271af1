"""From a user's folder or table to a `VideoList`."""
