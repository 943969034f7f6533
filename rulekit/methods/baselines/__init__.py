"""The methods that the papers compare with, and other standard learners."""
