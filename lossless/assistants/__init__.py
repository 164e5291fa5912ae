"""The coding assistants that Lossless knows, and how each is connected."""
