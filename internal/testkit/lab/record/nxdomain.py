#!/usr/bin/env python3
"""nxdomain.py ADDRESS: a DNS server that knows no name."""
import socket
import sys

NO_SUCH_NAME = bytes.fromhex("8183 0001 0000 0000 0000")  # a recursive answer that repeats one question

server = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
server.bind((sys.argv[1], 53))
while True:
    query, client = server.recvfrom(512)
    question = query[12 : query.index(0, 12) + 5]
    server.sendto(query[:2] + NO_SUCH_NAME + question, client)
