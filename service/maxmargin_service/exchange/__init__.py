"""Exports versions as files, and imports files as versions."""
