# Each takes a pointer to any integer type.
cdef extern from * nogil:
    """
    #define load(pointer) __atomic_load_n(pointer, __ATOMIC_ACQUIRE)
    #define compare_and_swap __sync_bool_compare_and_swap
    #define fetch_and_add(pointer, amount) __atomic_fetch_add(pointer, amount, __ATOMIC_ACQ_REL)
    """
    Py_ssize_t load(const void*)
    bint compare_and_swap(void*, int, int)
    Py_ssize_t fetch_and_add(void*, Py_ssize_t)
