"""Turns and markers that wait in pending/, because they could not be written at the time."""
