"""The public descriptors: frozen requests that are checked when they are made."""
