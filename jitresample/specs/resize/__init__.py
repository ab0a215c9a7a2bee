"""What the planner of resizing tells its kernels."""
