"""The paper's data: Swiss federal votes by municipality, 1981-2014."""

import hashlib
import io
import tarfile
from pathlib import Path

import numpy as np
from scipy.io import loadmat

from fhcr_dask.core.arrays import Array
from fhcr_dask.core.errors import InputError
from fhcr_dask.core.panel import Panel
from fhcr_dask.core.proxies import proxy_for
from fhcr_dask.tables.content import read_bytes

NAME = "swiss-1981-2014"
URL = (
    "https://raw.githubusercontent.com/Wookai/online-collaborative-prediction/"
    "4c2bed94e8bd0a32b8b8d20f46455c2098efba7b/data/data.tar.gz"
)
SHA256 = "c4400350b657dba04e847d6dc167d8a73f3982387d4b5392219ae4347ad5028c"
CREDIT = "Etter, Khan, Grossglauser and Thiran (2016), from Swiss Federal Statistical Office figures"
_POPULATION, _GRID_METRES = 18, slice(23, 25)


def download() -> Panel:
    import httpx

    try:
        route = httpx.HTTPTransport(proxy=proxy_for(URL))
        with httpx.Client(transport=route, timeout=30, follow_redirects=True) as client:
            content = client.get(URL).raise_for_status().content
    except httpx.HTTPError as error:
        raise InputError(
            f"{NAME} could not be downloaded from {URL} ({type(error).__name__}). "
            f"Without a network, copy that file here and run: fhcr-dask data fetch {NAME} --from FILE"
        ) from error
    return _unpack(content, URL)


def read_archive(archive: Path) -> Panel:
    return _unpack(read_bytes(archive), str(archive))


def _unpack(content: bytes, origin: str) -> Panel:
    if (found := hashlib.sha256(content).hexdigest()) != SHA256:
        raise InputError(
            f"{origin} is corrupt or is not the archive of {NAME}: "
            f"its SHA-256 is {found}, not {SHA256}. Download it again."
        )
    with tarfile.open(fileobj=io.BytesIO(content)) as tar:
        members = {Path(item.name).name: data.read() for item in tar if (data := tar.extractfile(item))}

    def matrix(member: str) -> Array:
        variables = loadmat(io.BytesIO(members[f"{member}.mat"]), squeeze_me=True)
        return next(value for name, value in variables.items() if not name.startswith("__"))

    shares = matrix("votes-data") / 100
    complete = np.flatnonzero(~np.isnan(shares).any(0))
    recommendations = matrix("votes-features")[complete].astype(float)
    parties = np.flatnonzero(recommendations.var(0, ddof=1) > 0.5)
    features = matrix("regions-features")
    features = np.where(np.isnan(features), np.nanmean(features, 0), features)
    return Panel(
        regions=np.arange(1, len(shares) + 1).astype(str),
        votes=(complete + 1).astype(str),
        values=shares[:, complete],
        name=NAME,
        credit=CREDIT,
        region_features=features,
        region_feature_names=tuple(str(name).strip() for name in matrix("regions-feature-names")),
        weights=features[:, _POPULATION],
        coordinates=features[:, _GRID_METRES] / 1000,
        vote_features=recommendations[:, parties],
        vote_feature_names=tuple(f"party {column + 1}" for column in parties),
        official=matrix("national-results")[complete] / 100,
    )
