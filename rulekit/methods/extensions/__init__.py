"""rulekit's own learners, which are no paper's result."""
