"""One page about a model, for a reader who knows the business and no statistics."""
