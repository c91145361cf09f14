"""Routes for those who run the service: probes, Prometheus metrics and the API's own docs."""
