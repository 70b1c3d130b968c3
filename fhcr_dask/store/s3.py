"""Reaching S3, and telling an outage from a refusal. Credentials come from the standard AWS sources."""

import os
import re
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

from pyarrow import fs

from fhcr_dask.core.errors import InputError
from fhcr_dask.core.proxies import proxy_for

_OPTIONS = ("endpoint_override", "region", "scheme")
_OUTAGE = re.compile(
    r"AWS Error (NETWORK_CONNECTION|SERVICE_UNAVAILABLE|INTERNAL_FAILURE|SLOW_DOWN|THROTTLING)"
    r"|AWS Error REQUEST_TIMEOUT|HTTP status (429|50[0234])"
)


def options(url: str) -> dict[str, str]:
    given = dict(parse_qsl(urlsplit(url).query, keep_blank_values=True))
    if set(given) - set(_OPTIONS):  # not echoed: it may be a key or a signature
        raise InputError(
            f"An s3:// URL takes only the options {', '.join(_OPTIONS)}. "
            "Credentials belong in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
        )
    return given


def file_system(url: str) -> fs.FileSystem:
    given = options(url)
    endpoint = given.get("endpoint_override") or _setting("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL")
    region = given.get("region") or _setting("AWS_REGION", "AWS_DEFAULT_REGION")
    scheme, _, host = (endpoint or "").rstrip("/").rpartition("://")
    scheme = scheme or given.get("scheme") or "https"
    proxy = proxy_for(f"{scheme}://{host or f'{urlsplit(url).netloc}.s3.{region}.amazonaws.com'}")
    if proxy and not (region or endpoint):  # the question for the bucket's region would not take the proxy
        raise InputError("To reach S3 through a proxy, set AWS_REGION to the bucket's region.")
    authorities = _setting("AWS_CA_BUNDLE")
    if authorities and not Path(authorities).is_file():
        raise InputError(f"AWS_CA_BUNDLE names {authorities}, which is not a file. Correct or unset it.")
    return fs.S3FileSystem(
        endpoint_override=host or None,
        scheme=scheme,
        proxy_options=_proxy_options(proxy) if proxy else None,
        tls_ca_file_path=authorities,
        region=region or ("us-east-1" if endpoint else fs.resolve_s3_region(urlsplit(url).netloc)),
        connect_timeout=2,
        request_timeout=20,
        allow_delayed_open=True,  # one request for a small object, not three
        retry_strategy=fs.AwsStandardS3RetryStrategy(max_attempts=1),  # `Storage` retries, and heeds Ctrl-C
    )


def _proxy_options(proxy: str) -> dict[str, str | int]:
    parts = urlsplit(proxy)
    return {
        "scheme": parts.scheme,
        "host": str(parts.hostname),
        "port": parts.port or (443 if parts.scheme == "https" else 80),
        "username": unquote(parts.username or ""),
        "password": unquote(parts.password or ""),
    }


def _setting(*names: str) -> str | None:
    return next(filter(None, map(os.environ.get, names)), None)


def is_outage(error: OSError) -> bool:
    return bool(_OUTAGE.search(str(error)))
