"""Pages that open offline: a run's report, galleries to label in, and timelines."""
