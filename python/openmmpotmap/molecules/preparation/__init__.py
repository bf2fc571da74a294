"""Completing a deposited structure: its missing atoms, protonation, charges and radii. `steps` has the order."""
