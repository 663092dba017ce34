"""The engine: instances, targets, explanations, and the contracts of explainers and metrics."""
