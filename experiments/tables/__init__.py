"""From files and frames to columns of cells."""
