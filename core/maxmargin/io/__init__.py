"""From a user's file, frame or rows to a `Dataset`.

`formats` tells a file's format and hands it to that format's reader. `reading` has what the readers
share, and `decoding` turns their bytes into text. `sources` takes what a Python caller gives.
"""
