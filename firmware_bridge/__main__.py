"""`python -m firmware_bridge`: a transparent virtual device on standard input and output."""

from firmware_bridge.serve import serve_standard_streams
from firmware_bridge.virtual import VirtualDevice

serve_standard_streams(VirtualDevice())
