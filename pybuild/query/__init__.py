"""Questions about the graphs of targets and actions."""
