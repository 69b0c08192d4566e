"""What counts as an observation. `screening.screen` is the way in."""
