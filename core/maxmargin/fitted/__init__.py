"""What a fit leaves: machines, their decision functions, votes and probabilities."""
