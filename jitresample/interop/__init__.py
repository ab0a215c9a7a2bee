"""Stand-ins for the calls of other libraries. Import the one that you need by its name."""
