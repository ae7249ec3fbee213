"""The section tpch: TPC-H beside InnoDB, with default settings for both engines."""
