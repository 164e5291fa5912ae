"""From a question to lines: by time, then by words, and only then by meaning."""
