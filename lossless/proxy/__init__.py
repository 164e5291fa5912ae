"""`lossless proxy`: live memory for any app that speaks Chat Completions."""
