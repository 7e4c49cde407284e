"""Measures cosched against its targets, on the lab. See docs/performance.md."""
