"""Background jobs.

The job's row (`ledger`) is the truth that clients see. DBOS (`job_queue`) only delivers its id to a
worker, at least once; `attempt` numbers each delivery, and all but the latest are fenced out. A
worker's `executor` runs the attempts.

A job can hand its work to other jobs, its `parts`. It then leaves its worker, and the last part to
finish queues it again. Nothing waits on a worker, so one queue serves for all, and in it the job
and its parts keep the job's place.

Jobs start in the order of their submission, with two exceptions: `order` holds back a job that
depends on another of its model, and `backfill` lets short jobs pass long ones.
"""
