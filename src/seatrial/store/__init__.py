"""What runs leave behind: journals and blobs."""
