"""One agent over many inputs, with one row of output for each."""
