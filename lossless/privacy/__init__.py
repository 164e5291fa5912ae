"""What may be told to whom: projects, `exclude`, and secrets."""
