"""Comparing pretraining configs over seeds on a labelled data_set."""
