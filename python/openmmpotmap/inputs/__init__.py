"""A structure and its trajectories as one input: which charges, frames, weights and boundary count."""
