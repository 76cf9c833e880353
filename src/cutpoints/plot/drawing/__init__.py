"""What every picture shares: the figure, colours, legends and lettering."""
