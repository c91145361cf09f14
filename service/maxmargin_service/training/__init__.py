"""From a request to a version.

The API and the worker build the same `plan`: one to refuse what is wrong at once, the
other to run it.
"""
