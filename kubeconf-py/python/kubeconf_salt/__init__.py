"""Salt finds `modules/` and `states/` through this package's `salt.loader` entry point."""
