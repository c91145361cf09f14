"""The REST service over the `maxmargin` library.

Data moves one way: a file becomes a data set (`datasets`), a request becomes a job (`training`,
`jobs`), a worker's fit becomes a version (`models`), and a version answers (`inference`).
"""
