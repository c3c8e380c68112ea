"""The real programs that the tests run against, all on loopback."""
