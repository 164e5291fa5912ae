"""Transcripts that still grow: where they lie, and saving what is new in them."""
