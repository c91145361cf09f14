"""For operators: probes, Prometheus metrics, request logs, clean-up and Swagger UI."""
