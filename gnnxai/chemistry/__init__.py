"""What gnnxai asks of RDKit. Its modules need the `chem` extra, and know nothing of torch."""
