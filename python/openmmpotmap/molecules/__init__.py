"""What a topology holds: atoms, residues, water, lipids, ions and the solute."""
