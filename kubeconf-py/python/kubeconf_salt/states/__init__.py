"""Salt's state modules."""
