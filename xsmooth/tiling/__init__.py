"""A cube of any size, on dask: the survey, the layout, the coarse fit and the tiles."""
