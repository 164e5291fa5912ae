"""Conversations of chat apps, known by their words: a request to a model has no ids or times."""
