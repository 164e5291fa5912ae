"""One module for each format, turning a source into records. See `formats` for the list."""
