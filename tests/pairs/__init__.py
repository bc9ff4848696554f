"""Records before-and-after pairs of PyTorch profiler traces. docs/pairs.md describes them."""
