"""Salt's execution modules."""
