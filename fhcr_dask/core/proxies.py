"""The proxy that the environment sets for a URL. Feeds and S3 heed the same variables."""

from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.parse import urlsplit

from fhcr_dask.core.errors import InputError


def proxy_for(url: str) -> str | None:
    """From HTTP_PROXY, HTTPS_PROXY or ALL_PROXY, unless NO_PROXY lists the host, its domain or network."""
    from urllib.request import getproxies, proxy_bypass

    target, proxies = urlsplit(url), getproxies()
    scheme = target.scheme if target.scheme in proxies else "all"
    host = target.hostname or ""
    if scheme not in proxies or proxy_bypass(target.netloc.rpartition("@")[2]):
        return None
    if any(_is_in(host, entry.strip()) for entry in proxies.get("no", "").split(",")):
        return None
    proxy = proxies[scheme] if "://" in proxies[scheme] else f"http://{proxies[scheme]}"
    with suppress(ValueError):
        if (parts := urlsplit(proxy)).scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return proxy
    raise InputError(  # the value is not repeated: it may hold a password
        f"{scheme.upper()}_PROXY is not an HTTP proxy. Set {target.scheme.upper()}_PROXY to "
        f"http://HOST:PORT, or add {host} to NO_PROXY."
    )


def _is_in(host: str, entry: str) -> bool:
    try:
        return ip_address(host) in ip_network(entry, strict=False)
    except ValueError:
        return entry.startswith("*") and host.endswith(entry[1:])
