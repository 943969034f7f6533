"""What a validator reads: a verdict in words, its figures, and a page of both."""
