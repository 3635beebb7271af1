"""Comparing pretraining configs, over seeds and data sets, on videos that they never saw."""
