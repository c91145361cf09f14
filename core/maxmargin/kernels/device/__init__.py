"""Kernel values on a GPU.

`base` lists the few operations that a device has beyond the array interface, and `cuda` has them
for NVIDIA's GPUs. The other modules use only those, so they also run on NumPy.

- `rows` holds a data set on the device, and sums its kernel values.
- `source` is a solver's view of those rows, and `gradient` keeps its gradient beside them.
- `expansion` predicts, and `choice` says what goes to the device.
"""
