"""Pinned and installed toolchains."""
