"""The workers and their devices as users see them, and benchmarks on all of them."""
