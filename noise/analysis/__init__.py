"""cosched noise report, noise simulate, profile and compare. See cosched-noise(1)."""
