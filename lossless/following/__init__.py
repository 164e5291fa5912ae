"""Keeping up with conversations in progress: their transcripts, and what the hook knows of them."""
