"""What the records say about contacts: events, and where they happened."""
