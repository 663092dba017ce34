"""Hydra configs. The wheel carries this folder as `gnnxai.conf`."""
