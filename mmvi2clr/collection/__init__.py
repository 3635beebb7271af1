"""Work on a whole collection before training: checking, shrinking and listing it."""
