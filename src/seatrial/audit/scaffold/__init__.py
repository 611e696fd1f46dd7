"""Context files for a repository, from what it holds, and a new command-line program."""
