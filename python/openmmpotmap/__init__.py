"""Time-averaged electrostatic potential maps for OpenMM."""
