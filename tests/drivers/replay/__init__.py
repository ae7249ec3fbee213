"""Replays the SQL of MariaDB's `main` test suite on InnoDB and on HBASE."""
