"""Fits a few points within the request, and answers with what to draw. Nothing is stored."""
