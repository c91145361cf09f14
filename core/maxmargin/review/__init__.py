"""What a reviewer reads of a model.

`charts` says once what each chart shows. `svg` draws those for the `card`, with no further package,
and `maxmargin.plots` draws them with matplotlib.
"""
