"""The Open Inference Protocol over REST, as KServe, MLServer and Triton clients speak it."""
