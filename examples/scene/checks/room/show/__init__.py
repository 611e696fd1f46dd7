"""What a person looks at: pictures, and the page. Nothing here judges."""
