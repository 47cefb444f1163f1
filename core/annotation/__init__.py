"""Rules about labels, free of the database."""
