"""Tiering a table and moving its rows. The drivers and the benchmark share these functions."""

from sandbox.tiered import MARK, fold, move, move_once, rows_in, status, tier, unlogged, untier

__all__ = ["MARK", "fold", "move", "move_once", "rows_in", "status", "tier", "unlogged", "untier"]
