"""Cursor's chats. The editor's database has more of each than the agent's transcript."""

EDITOR, AGENT = "cursor", "cursor-agent"
