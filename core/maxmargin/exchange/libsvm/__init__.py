"""LIBSVM's model and range files, and the conversion of its models to and from ours."""
