"""The fitted vote, which any learner of fuzzy or rough rules can offer."""
