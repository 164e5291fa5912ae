"""What keeps going wrong, and what the person keeps having to say."""
