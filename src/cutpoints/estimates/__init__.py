"""What is known of the parameters, and the predictions that follow."""
