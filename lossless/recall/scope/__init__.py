"""Which lines a question or a page may draw on: filters, their SQL, and listing by time."""
