"""Reading, assigning and adding at arrays of indices, and counting into bins, for `wgrt.xp`."""
