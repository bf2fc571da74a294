"""Plots and viewer scripts, from plain records."""
