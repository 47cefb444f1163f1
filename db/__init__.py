"""Tables, queries by subject, and migrations."""
