"""The catalogue's entries, by subject. Each is a function that builds the forms of one statement."""
