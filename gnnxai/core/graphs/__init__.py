"""Graphs and instances as flat tensors."""
