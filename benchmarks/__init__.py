"""Time cutpoints beside other programs, and check that their answers agree."""
