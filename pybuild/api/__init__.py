"""What Starlark sees: labels, files, depsets, providers, rules, and the context of a rule."""
