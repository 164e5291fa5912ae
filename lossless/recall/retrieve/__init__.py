"""Finding the lines that may answer a plan, and the facts by which they will be ranked."""
