"""Comparing pretraining configs over seeds on a labelled collection."""
