"""A linear classifier on frozen features: fitting it, and how good it is. No torch."""
