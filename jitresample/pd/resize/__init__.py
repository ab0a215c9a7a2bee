"""Plans separable work: resizes, their gradients, batches of images, and elementwise work."""
