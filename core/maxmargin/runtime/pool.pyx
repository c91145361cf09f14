"""Lets idle threads take on tasks of busy ones.

`threads.py` starts the threads. Those that have run out of machines to fit call `assist`,
and from then on share the kernel tiles of the machines still running. Each task writes its own
outputs, so results do not depend on who ran it.
"""

from maxmargin.errors import CancelledError


cdef extern from "<pthread.h>" nogil:
    int pthread_mutex_init(pthread_mutex_t*, void*)
    int pthread_mutex_destroy(pthread_mutex_t*)
    int pthread_mutex_lock(pthread_mutex_t*)
    int pthread_mutex_unlock(pthread_mutex_t*)
    int pthread_cond_init(pthread_cond_t*, void*)
    int pthread_cond_destroy(pthread_cond_t*)
    int pthread_cond_wait(pthread_cond_t*, pthread_mutex_t*)
    int pthread_cond_broadcast(pthread_cond_t*)

cdef extern from "<sched.h>" nogil:
    int sched_yield()

cdef extern from * nogil:
    """
    #define load_relaxed(pointer) __atomic_load_n(pointer, __ATOMIC_RELAXED)
    #define increment(pointer) __atomic_fetch_add(pointer, 1, __ATOMIC_RELAXED)
    """
    int load_relaxed(const void*)
    void increment(int*)

# Polling for about half a millisecond bridges a solver's serial phase, where a sleep would not.
cdef int POLLS_BEFORE_SLEEP = 2000


cdef class ThreadPool:
    def __cinit__(self, const int32_t[::1] stop_flag):
        pthread_mutex_init(&self.lock, NULL)
        pthread_cond_init(&self.changed, NULL)
        self.stop_flag = stop_flag

    def __dealloc__(self):
        pthread_cond_destroy(&self.changed)
        pthread_mutex_destroy(&self.lock)

    def assist(self):
        """Run other threads' tasks until `dismiss` is called."""
        cdef Batch* batch
        with nogil:
            pthread_mutex_lock(&self.lock)
            while not self.dismissed:
                batch = self.batches
                while batch and batch.n_taken == batch.n_items:
                    batch = batch.next
                if batch:
                    self.work_on(batch)
                    self.announce()
                else:
                    self.await_change()
            pthread_mutex_unlock(&self.lock)

    def dismiss(self):
        with nogil:
            pthread_mutex_lock(&self.lock)
            self.dismissed = True
            self.announce()
            pthread_mutex_unlock(&self.lock)

    cdef bint cancelled(self) noexcept nogil:
        return load_relaxed(&self.stop_flag[0])

    cdef int run(self, Task task, void* job, Py_ssize_t n_items, Py_ssize_t chunk) except -1 nogil:
        """Run the task on the items, a chunk at a time, with whatever help there is."""
        cdef Batch batch = Batch(task, job, n_items, chunk, 0, 0, False, NULL)
        cdef Batch** link = &self.batches
        pthread_mutex_lock(&self.lock)
        batch.next = self.batches
        self.batches = &batch
        if n_items > chunk:
            self.announce()
        self.work_on(&batch)
        while batch.n_running:
            self.await_change()
        while link[0] != &batch:
            link = &link[0].next
        link[0] = batch.next
        pthread_mutex_unlock(&self.lock)
        if batch.out_of_memory:
            raise MemoryError()
        if self.cancelled():
            with gil:
                raise CancelledError("The fit was cancelled.")
        return 0

    # The methods below are called with the lock held, and return with it held.

    cdef void work_on(self, Batch* batch) noexcept nogil:
        cdef Py_ssize_t first, count
        cdef bint failed
        while batch.n_taken < batch.n_items:
            first, count = batch.n_taken, min(batch.chunk, batch.n_items - batch.n_taken)
            batch.n_taken += count
            batch.n_running += 1
            pthread_mutex_unlock(&self.lock)
            failed = not self.cancelled() and batch.task(batch.job, first, count) != 0
            pthread_mutex_lock(&self.lock)
            batch.n_running -= 1
            batch.out_of_memory |= failed

    cdef void announce(self) noexcept nogil:
        increment(&self.n_changes)
        pthread_cond_broadcast(&self.changed)

    cdef void await_change(self) noexcept nogil:
        cdef int seen = self.n_changes
        pthread_mutex_unlock(&self.lock)
        for _ in range(POLLS_BEFORE_SLEEP):
            if load_relaxed(&self.n_changes) != seen:
                break
            sched_yield()
        pthread_mutex_lock(&self.lock)
        while self.n_changes == seen:
            pthread_cond_wait(&self.changed, &self.lock)
