"""Runs a request's heavy work in a child process, so that the API does only small, bounded work.

A thread would not do: a parser holds the interpreter's lock for as long as it runs, keeps its
memory afterwards, and takes the whole process with it if it aborts.

A route gives the `pool` a function and its arguments, and gets the result or the error as if it
had called it. `channel` carries the call to a child, which does one at a time, so that its death
costs that request alone. Bodies and answers wait in a `spool`, so that no slow client holds a
child. `lanes` keep short work from queueing behind long work. A child whose `pulse` stops is
killed and replaced.
"""
