"""What a build did and why: its record, explanations, the trace, the report, and compile commands."""
