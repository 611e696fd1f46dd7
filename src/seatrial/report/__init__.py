"""A run or a trial as one HTML file, which has no script and asks for nothing."""
