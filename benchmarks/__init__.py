"""Speed, memory and quality against other libraries. Run `python -m benchmarks --help`."""
