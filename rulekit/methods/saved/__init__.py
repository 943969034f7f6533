"""The saved forms of fitted methods: plain data, and what predicts from it."""
