"""What every other part may use: errors, configuration, the database, untrusted folders."""
