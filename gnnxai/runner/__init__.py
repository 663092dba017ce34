"""One job, from a resolved configuration to its record: train, tune, explain, score."""
