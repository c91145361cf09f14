"""What is inside a version: enough to rebuild its decision values without this service."""
