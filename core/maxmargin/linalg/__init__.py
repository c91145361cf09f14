"""Linear algebra that LAPACK has only as calls that cannot be cancelled."""
