"""Tells the refusals of S3, which waiting does not cure, from its outages."""

import errno
import re

STATUS = re.compile(r"status code: (\d{3})")
CODE = re.compile(r"<Code>(\w{1,64})</Code>")
# A deletion goes as a batch, whose answer is 200 with an error for each key that failed.
KEY_CODE = re.compile(r"DeleteObjects request failed for key .*\(code: (\w{1,64})\)", re.DOTALL)
BARE_REDIRECT = "redirect without LOCATION"  # AWS's answer to a request in the wrong region
PASSING_STATUSES = (408, 409, 429, 499)
PASSING_CODES = (
    *("RequestTimeout", "IncompleteBody", "NoSuchUpload", "OperationAborted"),
    *("InternalError", "ServiceUnavailable"),
)
# Servers have many names for throttling, and some send it with 400 or 403.
THROTTLING = re.compile(r"SlowDown|Throttl|TooManyRequests|(Request|Bandwidth|Rate)LimitExceeded")
LASTING_SERVER_STATUSES = (501, 507)

REGION = "Set AWS_REGION to the bucket's region"
CREDENTIALS = "Check the credentials"
QUOTA = "The bucket is over its quota: delete data sets or versions, or raise it"
REMEDIES = {
    "PermanentRedirect": REGION,
    "AuthorizationHeaderMalformed": REGION,
    "IllegalLocationConstraintException": REGION,
    "ExpiredToken": "Renew the credentials, and restart",
    "InvalidToken": CREDENTIALS,
    "InvalidAccessKeyId": CREDENTIALS,
    "SignatureDoesNotMatch": CREDENTIALS,
    "AccessDenied": "Check the credentials, and what the bucket's policy allows them",
    "RequestTimeTooSkewed": "Set this machine's clock",
    "NoSuchBucket": "Create the bucket, or correct MAXMARGIN_STORAGE_URL",
    "QuotaExceeded": QUOTA,
    "XMinioAdminBucketQuotaExceeded": QUOTA,
    "XMinioStorageFull": "Delete data sets or versions, or add space",
}


def as_os_error(message: str, *, is_not_found: bool) -> OSError:
    """Keeps only the status and S3's code of the client's message, which holds addresses."""
    status = int(found[1]) if (found := STATUS.search(message)) else 0
    code = found[1] if (found := CODE.search(message)) else None
    if in_batch := KEY_CODE.search(message):
        status, code, is_not_found = 400, in_batch[1], in_batch[1] == "NoSuchKey"
    if BARE_REDIRECT in message:
        status, code = 301, "PermanentRedirect"
    if is_not_found and code != "NoSuchBucket":
        return FileNotFoundError(errno.ENOENT, "there is no such bucket or file")
    is_refusal = 300 <= status < 500 or status in LASTING_SERVER_STATUSES
    is_passing = status in PASSING_STATUSES or code in PASSING_CODES
    if not is_refusal or is_passing or THROTTLING.search(code or ""):
        return unreachable(code or (str(status) if status else None))
    remedy = REMEDIES.get(code or "", "The log has its message")
    return OSError(errno.EIO, f"the S3 server answers {code or status}. {remedy}")


def unreachable(code: str | None = None) -> ConnectionError:
    fault = f"answers {code}" if code else "does not answer"
    return ConnectionError(errno.EHOSTDOWN, f"the S3 server {fault}. Try again shortly")
