"""The day files and what stands beside them. This is the truth; all else derives from it."""
