"""What all routes have in common: the application, strict requests, and problem answers."""
