"""Describes rules, macros and providers from their own `doc` strings."""
