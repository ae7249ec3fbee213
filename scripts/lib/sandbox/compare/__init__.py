"""Runs generated statements on InnoDB and on HBASE, and stops at the first difference."""
