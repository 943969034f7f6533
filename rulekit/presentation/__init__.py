"""How results are shown: wording, tables, figures, and one document model for every form."""
