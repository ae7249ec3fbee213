"""Measures the HBASE engine beside other engines, and `coldbase` beside other tools, in one run."""
