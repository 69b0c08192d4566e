"""What the accessors return: fills, regridded data, reconstructions and scores."""
