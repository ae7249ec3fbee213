"""Private servers and sample data, for the demo, the benchmark and the tests."""
