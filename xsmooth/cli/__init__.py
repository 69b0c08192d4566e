"""The `xsmooth` command. It reads and writes files around calls of the accessors."""
