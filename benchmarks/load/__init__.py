"""Trials of what one client's requests cost the service, and the other clients."""
