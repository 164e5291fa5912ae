"""Conversations in progress: what their model is told, and the hook that tells it."""
