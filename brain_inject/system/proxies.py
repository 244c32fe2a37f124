"""Make the proxy settings mean to every HTTP library in this process what the user means."""

import ipaddress
import os
from contextlib import suppress
from urllib.parse import urlsplit

_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def settle_proxies(*urls: str | None) -> None:
    """Keep loopback away from any proxy, with those of `urls` that name this machine otherwise."""
    from urllib.request import getproxies  # which is slow to import

    proxies = getproxies()
    direct = proxies.pop("no", "").split(",")
    if not proxies:
        return
    for scheme, proxy in proxies.items():
        # GNOME writes `socks://`, which httpx does not know.
        os.environ[f"{scheme}_proxy"] = proxy.replace("socks://", "socks5://", 1)
    hosts = (urlsplit(url).hostname or "" for url in urls if url)
    direct += [*_LOOPBACK, *filter(_is_this_machine, hosts)]
    os.environ["no_proxy"] = "*" if "*" in direct else ",".join(dict.fromkeys(filter(None, direct)))


def _is_this_machine(host: str) -> bool:
    with suppress(ValueError):
        return (address := ipaddress.ip_address(host)).is_loopback or address.is_unspecified
    return host.endswith(".localhost")
