"""From a declaration and a configuration to providers and actions."""
