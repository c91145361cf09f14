"""The `maxmargin` format: a whole model as JSON and arrays in a zip, which can run no code.

It holds what a joblib model file does, under the same `format_version`. `container` turns that
into the zip and back. Since any file may be hostile, `schema` then states every key, type, size and
range, in the terms of `shapes`, before `model_file` builds anything from it.
"""
