"""One fitted model: its file, predictions, explanations, validation, exports and page."""
