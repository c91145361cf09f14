"""The service's processes: a supervisor, the API processes and the workers that it starts."""
