"""Feeding the frames of an input to the same Forces as during a simulation: jobs, checkpoints and ranks."""
