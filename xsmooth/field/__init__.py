"""The fitted field: what it holds, how it is evaluated, and how it is saved."""
