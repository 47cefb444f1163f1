"""What a user does. Workflows own the transactions and join the database to the rest."""
