"""The integral over effects that groups of answers share."""
