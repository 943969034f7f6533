"""A method fitted on a user's table: save it, load it, apply it and ask it why."""
