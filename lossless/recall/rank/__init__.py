"""Ordering candidates, by named features and one table of weights."""
