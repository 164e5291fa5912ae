"""The LLL: topic markers that the person writes and the model only reads."""
