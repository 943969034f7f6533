"""What a run found: terminal text, verdicts on claims, figures, LaTeX and the page."""
