"""What a tool call says: its arguments, the command that it runs, and the edit that it makes."""
