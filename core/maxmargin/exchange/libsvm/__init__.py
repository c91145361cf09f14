"""LIBSVM's models and range files: `reader` opens what `libsvm_export` writes."""
