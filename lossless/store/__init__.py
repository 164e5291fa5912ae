"""What lies on disk: a record, a home, each kind of file in it, and safe ways to write them."""
