"""`rule-list`: a short ordered list of crisp rules."""
