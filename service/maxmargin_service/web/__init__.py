"""What all routes have in common: access checks, strict requests, and problem answers."""
