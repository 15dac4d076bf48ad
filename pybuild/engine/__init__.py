"""The incremental memo table, and the files that feed it. It knows nothing about builds."""
