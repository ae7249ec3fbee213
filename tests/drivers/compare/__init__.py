"""Runs generated statements on InnoDB and on HBASE, and reports where the answers differ."""
