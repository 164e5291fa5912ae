"""opencode's sessions, which its database, its earlier folder and its export hold alike."""
