"""Tensor operations, kernels and noise."""
