"""Reading the memory by place rather than by question: sessions, pages, counts and exports."""
