"""The process that keeps a memory current, and answers hooks while it has everything loaded."""
