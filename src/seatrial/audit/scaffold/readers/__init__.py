"""One reader for each kind of manifest. A reader states only what a file gives evidence for."""
