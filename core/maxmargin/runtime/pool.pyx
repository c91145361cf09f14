"""Lets idle threads take on tasks of busy ones.

`threads.py` starts the threads. Those that have run out of machines to fit call `assist`,
and from then on share the kernel tiles of the machines still running. Each task writes its own
outputs, so results do not depend on who ran it.
"""

from maxmargin.errors import CancelledError

from maxmargin.runtime.atomics cimport fetch_and_add, load


cdef extern from "<pthread.h>" nogil:
    int pthread_mutex_init(pthread_mutex_t*, void*)
    int pthread_mutex_destroy(pthread_mutex_t*)
    int pthread_mutex_trylock(pthread_mutex_t*)
    int pthread_mutex_unlock(pthread_mutex_t*)
    int pthread_cond_init(pthread_cond_t*, void*)
    int pthread_cond_destroy(pthread_cond_t*)
    int pthread_cond_wait(pthread_cond_t*, pthread_mutex_t*)
    int pthread_cond_broadcast(pthread_cond_t*)

cdef extern from "<sched.h>" nogil:
    int sched_yield()

cdef extern from * nogil:
    """
    #if defined(__x86_64__)
    #define spin_pause() __builtin_ia32_pause()
    #elif defined(__aarch64__)
    #define spin_pause() __asm__ __volatile__("isb")
    #else
    #define spin_pause()
    #endif
    """
    void spin_pause()

# Polling for a few milliseconds bridges a solver's serial phase. A sleeping thread would miss the
# next batch, which many threads finish sooner than one wakes.
cdef enum:
    POLLS_BEFORE_SLEEP = 60_000
    POLLS_BETWEEN_YIELDS = 64


cdef inline void rest(Py_ssize_t n_polls) noexcept nogil:
    """A pause leaves the core to its other thread, and a yield leaves the CPU to other work."""
    spin_pause()
    if n_polls % POLLS_BETWEEN_YIELDS == POLLS_BETWEEN_YIELDS - 1:
        sched_yield()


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
        cdef int seen
        with nogil:
            while True:
                seen = load(&self.n_changes)
                if load(&self.dismissed):
                    break
                if not self.help():
                    self.await_change(seen)

    def dismiss(self):
        with nogil:
            self.take_lock()
            fetch_and_add(&self.dismissed, 1)
            self.announce()
            pthread_mutex_unlock(&self.lock)

    cdef bint cancelled(self) noexcept nogil:
        return load(&self.stop_flag[0])

    cdef int run(self, Task task, void* job, Py_ssize_t n_items, Py_ssize_t chunk) except -1 nogil:
        """Run the task on the items, a chunk at a time, with whatever help there is."""
        cdef Batch batch = Batch(task, job, n_items, chunk, 0, 0, 0, NULL)
        cdef Batch** link = &self.batches
        cdef Py_ssize_t n_polls = 0
        if n_items > chunk:
            self.take_lock()
            batch.next = self.batches
            self.batches = &batch
            self.announce()
            pthread_mutex_unlock(&self.lock)
        self.work_on(&batch)
        if n_items > chunk:
            self.take_lock()
            while link[0] != &batch:
                link = &link[0].next
            link[0] = batch.next
            pthread_mutex_unlock(&self.lock)
        while load(&batch.n_helpers):
            rest(n_polls)
            n_polls += 1
        if batch.n_failures:
            raise MemoryError()
        if self.cancelled():
            with gil:
                raise CancelledError("The fit was cancelled.")
        return 0

    cdef bint help(self) noexcept nogil:
        """Work on the batch with the most tasks left. Says whether there was any."""
        cdef Batch* batch
        cdef Batch* chosen = NULL
        cdef Py_ssize_t n_left, most = 0
        self.take_lock()
        batch = self.batches
        while batch:
            n_left = (batch.n_items - load(&batch.n_taken) + batch.chunk - 1) // batch.chunk
            if n_left > most:
                chosen, most = batch, n_left
            batch = batch.next
        if chosen:
            fetch_and_add(&chosen.n_helpers, 1)  # its owner now waits for this thread
        pthread_mutex_unlock(&self.lock)
        if chosen:
            self.work_on(chosen)
            fetch_and_add(&chosen.n_helpers, -1)
        return chosen != NULL

    cdef void work_on(self, Batch* batch) noexcept nogil:
        cdef Py_ssize_t first
        while True:
            first = fetch_and_add(&batch.n_taken, batch.chunk)
            if first >= batch.n_items or self.cancelled():
                fetch_and_add(&batch.n_taken, batch.n_items)
                return
            if batch.task(batch.job, first, min(batch.chunk, batch.n_items - first)):
                fetch_and_add(&batch.n_failures, 1)

    cdef void take_lock(self) noexcept nogil:
        """It is held for an instant, and to sleep on it would take far longer."""
        cdef Py_ssize_t n_polls = 0
        while pthread_mutex_trylock(&self.lock):
            rest(n_polls)
            n_polls += 1

    cdef void announce(self) noexcept nogil:
        """Wake the sleeping threads. The caller holds the lock."""
        fetch_and_add(&self.n_changes, 1)
        pthread_cond_broadcast(&self.changed)

    cdef void await_change(self, int seen) noexcept nogil:
        cdef Py_ssize_t n_polls
        for n_polls in range(POLLS_BEFORE_SLEEP):
            if load(&self.n_changes) != seen:
                return
            rest(n_polls)
        self.take_lock()
        while load(&self.n_changes) == seen:
            pthread_cond_wait(&self.changed, &self.lock)
        pthread_mutex_unlock(&self.lock)
