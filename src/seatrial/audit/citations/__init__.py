"""Citations of code in Markdown, anchored to the lines that they cite."""
