"""What a run gives: thin methods over `analysis`, `formats` and `pictures`."""
