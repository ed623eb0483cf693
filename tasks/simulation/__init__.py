"""A simulated participant: who decides, how that becomes key presses, and a virtual clock."""
