"""The soak test, scripts/soak: clients check two servers while faults are injected."""
