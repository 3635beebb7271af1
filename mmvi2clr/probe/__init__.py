"""A linear classifier on frozen features: fitting it, its cuts, and how good it is. No torch."""
