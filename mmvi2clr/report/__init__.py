"""Pages that open offline: the report on a run, and the gallery of a sorted collection."""
