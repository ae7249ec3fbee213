"""scripts/full-disk."""
