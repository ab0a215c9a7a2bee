"""Plans sampling at given positions, and its gradients."""
