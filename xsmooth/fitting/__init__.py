"""From a DataArray and the options to a field: `prepare`, then `pose`, then `fit`."""
