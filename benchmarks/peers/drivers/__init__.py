"""One module for each library, each with `build(settings) -> Run`."""
