"""One job, a method on one split of a data set: its fit and its scores."""
