"""Each method's optimisation problem: posed to a solver, and read back as machines."""
