"""Forgetting: choosing what goes, then taking it out of the files and out of the index."""
