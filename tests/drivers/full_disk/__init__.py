"""The full-disk test, scripts/full-disk: the disk fills during commands and DDL."""
