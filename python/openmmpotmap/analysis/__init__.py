"""Functions on arrays and grids: interpolation, profiles and statistics."""
