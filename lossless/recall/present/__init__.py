"""Turning ranked lines into the result that front ends show."""
