"""What the end-to-end tests need beyond the servers themselves."""
