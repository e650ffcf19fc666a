"""The parts of scripts/benchmark.py. Each prints Markdown."""
