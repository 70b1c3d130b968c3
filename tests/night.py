"""A `watch` that is handed its snapshots one by one."""

import datetime as dt

from fhcr_dask.live.feeds import Feed, Fetched
from fhcr_dask.live.watch import Watcher


class Night(Feed):
    name = "returns.csv"

    def __init__(self, forecaster, out):
        self.watcher = Watcher(forecaster, self, out)

    def poll(self):
        return self.fetched

    def send(self, content, age=0):
        self.fetched = Fetched(content, dt.datetime.now(dt.UTC) - dt.timedelta(hours=age))
        self.watcher.poll()
        return self.watcher.board
