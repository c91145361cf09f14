"""A client for the service.

`Client` has what concerns the whole service, and gives a `RemoteModel` or a `Job` for the rest.
Answers are the service's JSON, as plain values. `transport` sends and retries, `uploads` and `rows`
turn data into files and JSON, and `progress` draws the bars.
"""

from maxmargin.client.client import Client
from maxmargin.client.job import Job, JobFailedError
from maxmargin.client.remote_model import RemoteModel
from maxmargin.client.transport import ServiceError, ServiceWarning

__all__ = ["Client", "Job", "JobFailedError", "RemoteModel", "ServiceError", "ServiceWarning"]
