"""Stored states: the plain values and arrays of which both model files, and pickles, are made.

A class declares each stored field once, in its annotation. Writing, reading and the checks of an
untrusted file all follow from that:

    rounds: int                                          # the type gives the shape
    ranks: Ranks | None = None                           # so does a class with such fields
    fill: Annotated[Floats, Array("real", "numbers")]    # a shape with named sizes
    bound: Annotated[float, Since(4)] = 0.0              # older files lack it, and get the default
    threshold_: Annotated[float | None, "threshold"]     # under another key

An estimator stores only the attributes that are `Annotated`, and any other class all its fields.
"""
