"""index/: what can be rebuilt from the log, in SQLite."""
