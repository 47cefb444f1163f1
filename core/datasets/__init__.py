"""Readers of folders, zips and tables; copies, splits and the film store."""
