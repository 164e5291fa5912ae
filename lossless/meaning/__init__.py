"""Search by meaning: the embedding model, its vectors, and finding the nearest."""
