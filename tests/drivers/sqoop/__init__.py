"""Imports every column type with real Sqoop and with `coldbase import`, and compares the cells."""
