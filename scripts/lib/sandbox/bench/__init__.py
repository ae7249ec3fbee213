"""Measures the HBASE engine beside InnoDB, BLACKHOLE and MyRocks, in one run on one server."""
