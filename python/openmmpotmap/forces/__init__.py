"""The Forces and their reporters."""
