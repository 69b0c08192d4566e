"""From the observations to the hyperparameters. `twin.learn` is the way in."""
