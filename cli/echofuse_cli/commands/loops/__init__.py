"""Commands that trace loops, or learn from them."""
