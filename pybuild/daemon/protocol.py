"""What the client and the resident process agree on. It is imported at every start, so it imports little.

The client sends one marshalled request with its standard output and error, and then a byte for each Ctrl-C.
The server sends QUEUED, then STARTED when the command's turn comes. It answers with an exit code, a program
to launch, or RESTART, and closes the connection.

Neither needs to understand another version. A server that is sent another VERSION ends without a word. A
client that cannot read an answer removes the socket, and a server without its socket ends.
"""

import os

VERSION = 3
QUEUED, STARTED = b"q", b"s"
RESTART = "restart"
SOCKET = "server.socket"
LOG = "server.log"
LENGTH_BYTES = 4
# From the client that starts it, the server gets its listening socket, and that client's id and heritage.
LISTENER_DESCRIPTOR = 3
STARTER_VARIABLE = "_PYBUILD_STARTER"
# And the command line to warm up with, if any, marshalled and in hex. Others could read it in the arguments.
WARM_UP_VARIABLE = "_PYBUILD_WARM_UP"
PACKAGE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
