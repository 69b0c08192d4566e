"""Running on dask: graphs, stencils on chunks, progress, threads and memory."""
