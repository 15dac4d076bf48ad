"""Analysis that outlives the process: a request's action graph, kept under the content of what it read."""
