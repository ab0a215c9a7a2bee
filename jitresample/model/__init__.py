"""The vocabulary of the package: frozen data and pure functions."""
