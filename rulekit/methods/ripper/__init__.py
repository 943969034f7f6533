"""RIPPER, and FURIA, which makes its rules unordered and fuzzy."""
