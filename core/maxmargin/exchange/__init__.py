"""Models in other programs' formats.

`onnx_file` writes a graph of standard operators, and `libsvm_export` a LIBSVM model file. In the
other direction, `imported_model` builds a model from the contents of such a file, and
`imported_estimators` keeps LIBSVM's rules where they differ from ours.
"""
