#!/usr/bin/python3
"""A $BROWSER for `ticktrail view`: saves the timeline as viewed.pftrace, then stops the server."""

import os
import signal
import sys
import urllib.request

server = os.getppid()
try:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with direct.open(sys.argv[1] + "trace") as reply, open("viewed.pftrace", "wb") as file:
        file.write(reply.read())
finally:
    os.kill(server, signal.SIGINT)
