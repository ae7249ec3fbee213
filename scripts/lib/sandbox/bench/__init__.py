"""Measures the HBASE engine beside other engines, and `coldbase` beside pt-archiver, in one run."""
