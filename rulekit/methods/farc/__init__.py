"""FARC-HD (Alcalá-Fdez, Alcalá and Herrera 2011): mine fuzzy rules, screen them, then tune them."""
