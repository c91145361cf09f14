"""Where a request becomes a job (`submission`), and a job a version (`task`).

Both build the same `plan`: the API to refuse what is wrong at once, the worker to run it.
"""
