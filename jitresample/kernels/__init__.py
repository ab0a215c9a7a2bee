"""Kernel generators: a spec in, LLVM IR out. Emits everything and decides nothing."""
