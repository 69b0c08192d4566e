"""ADMM, and the two objectives that it minimises once the hyperparameters are set."""
