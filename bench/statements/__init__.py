"""The section statements: every kind of statement and command beside InnoDB, with equal memory."""
