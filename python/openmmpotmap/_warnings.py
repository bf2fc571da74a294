"""The package's warning category."""


class PotentialMapWarning(UserWarning):
    """Something to know before trusting a map."""
