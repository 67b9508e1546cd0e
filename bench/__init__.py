"""Benchmarks and studies. Run each from the checkout's root, as `python -m bench.speed.peers`."""
