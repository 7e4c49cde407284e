"""cosched noise report, noise simulate, profile and compare. See docs/noise.md."""
