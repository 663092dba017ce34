"""Errors, files, progress and threads."""
