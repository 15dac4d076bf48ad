"""The built-in rules as Python's bytecode.

Only the usual cases of each operation are written here. starlark-go is given any other, and so words
every error.
"""
