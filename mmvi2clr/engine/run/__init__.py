"""A run's life, which training.py leads through: checking, claiming, resuming, saving, stopping."""
