"""Each module is a benchmark that runs its peer on the same data: `python -m benchmarks.NAME --help`."""
