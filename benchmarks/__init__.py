"""Speed and quality beside the peers. Run from the project's root as `python -m benchmarks.NAME`."""
