"""What the values in a column mean: numbers, dates, units, yes and no, and codes for a gap."""
