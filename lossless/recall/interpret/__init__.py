"""Understanding a question. No later step knows a word of any language."""
