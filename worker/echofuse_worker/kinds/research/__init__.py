"""Statistics on tables."""
