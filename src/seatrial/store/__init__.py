"""What runs leave on disk: journals and blobs."""
