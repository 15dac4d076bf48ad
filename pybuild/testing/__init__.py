"""What became of tests: their results, their logs, and reports on them."""
