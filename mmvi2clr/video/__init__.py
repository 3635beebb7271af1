"""Decoders, the rule that chooses among them, and the process they run in."""
