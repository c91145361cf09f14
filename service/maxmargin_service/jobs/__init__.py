"""Background jobs.

The job's row (`ledger`) is the truth that clients see. DBOS (`engine`) only delivers its id to a
worker, at least once; `attempt` numbers each delivery, and all but the latest are fenced out.
"""
