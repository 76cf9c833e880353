"""The part of a table that the user asks to see: its rows, its columns, and their labels."""
