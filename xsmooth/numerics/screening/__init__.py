"""Statistics that tell observations from markers, flags and outliers."""
