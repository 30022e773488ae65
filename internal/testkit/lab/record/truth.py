#!/usr/bin/env python3
"""truth.py CLUSTER_DIR CAPTURE: the brokers' own log of the exchanges on the capture's connections, as JSON lines.

Only `outcome` comes from the capture, whose streams tshark supplies: is there a response with that correlation id?
"""
import collections
import glob
import json
import re
import subprocess
import sys


def streams(capture):
    """Maps (sender, receiver) to the bytes sent, for each direction of each connection."""
    fields = ["ip.src", "tcp.srcport", "ip.dst", "tcp.dstport", "tcp.seq", "tcp.payload"]
    command = ["tshark", "-r", capture, "-Y", "tcp.len > 0", "-T", "fields", *(f"-e{f}" for f in fields)]
    sent = collections.defaultdict(bytearray)
    for line in subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL).splitlines():
        src, sport, dst, dport, seq, payload = line.split("\t")
        stream, at, data = sent[f"{src}:{sport}", f"{dst}:{dport}"], int(seq) - 1, bytes.fromhex(payload)
        stream.extend(bytes(max(0, at - len(stream))))
        stream[at : at + len(data)] = data
    return sent


def correlation_ids(responses):
    at = 0
    while at + 8 <= len(responses):
        yield int.from_bytes(responses[at + 4 : at + 8], "big", signed=True)
        at += 4 + int.from_bytes(responses[at : at + 4], "big")


def logged(cluster):
    lines = (line for log in glob.glob(f"{cluster}/*/requests.log") for line in open(log, errors="replace"))
    for line in sorted(lines):  # each starts with its time
        _, found, entry = line.partition("Completed request:")
        if found and entry.endswith("\n"):
            yield json.loads(entry)


def main(cluster, capture):
    sent = streams(capture)
    answered = {ends: set(correlation_ids(stream)) for ends, stream in sent.items()}
    for entry in logged(cluster):
        broker, client = re.match(r"([\d.]+:\d+)-([\d.]+:\d+)", entry["connection"]).groups()
        if entry.get("isForwarded") or (client, broker) not in sent:
            continue
        header = entry["requestHeader"]
        outcome = "answered" if header["correlationId"] in answered.get((broker, client), ()) else "unanswered"
        if header["requestApiKey"] == 0 and entry["request"]["acks"] == 0:
            outcome = "no_response_expected"
        row = dict(
            client=client, broker=broker, correlation_id=header["correlationId"], api_key=header["requestApiKey"],
            api_version=header["requestApiVersion"], client_id=header["clientId"], principal=entry["principal"],
            request=entry["request"], response=entry["response"] or None, outcome=outcome,
        )
        print(json.dumps(row, separators=(",", ":")))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])
