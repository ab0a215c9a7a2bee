"""The one-call functions: arrays in, an array out, with their plans cached."""
