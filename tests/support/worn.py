"""Sits behind the microWakeWord example's stderr, and wears its events out in the way that it is told."""

import sys

RATE_HZ, how, first = 16_000, sys.argv[1], None
for line in sys.stdin:
    if line.startswith("rig-event"):
        at = int(line.split()[2])
        first = first or at
        if how == "dead" or (how == "once" and at > first + RATE_HZ) or (how == "deaf" and at > 10 * RATE_HZ):
            continue
        if how == "chatter" and at > 10 * RATE_HZ:
            line += "".join(
                f"rig-event hey_jarvis {second * RATE_HZ}\n" for second in range(10, at // RATE_HZ)
            )
    sys.stderr.write(line)
