"""Looking after a home: its status, its integrity, and forgetting."""
