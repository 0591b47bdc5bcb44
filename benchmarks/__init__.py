"""Timings and quality scores beside the peers. Run `python -m benchmarks --help`."""
