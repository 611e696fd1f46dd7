"""What the tests share: scripted servers, sample folders and ways to run the command."""
