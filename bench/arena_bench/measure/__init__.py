"""Running commands under an allocator, and each way of measuring them."""
