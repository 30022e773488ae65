"""The application on confluent-kafka. ../doc.go describes it."""
import itertools
import os
import sys

from confluent_kafka import Producer


def connect():
    return Producer({
        "bootstrap.servers": os.environ["BOOTSTRAP"],
        "client.id": os.environ["CLIENT_ID"],
        "enable.idempotence": True,
        "linger.ms": 0,
        "security.protocol": "SSL",
        "ssl.ca.location": os.environ["CA"],
    })


def check(error, _message):
    if error:
        sys.exit(str(error))


producer = connect()
numbers = itertools.count()
for line in sys.stdin:
    if line == "visit\n":
        connect().list_topics(os.environ["TOPIC"])
    else:
        for number in itertools.islice(numbers, int(line.split()[1])):
            producer.produce(os.environ["TOPIC"], str(number), on_delivery=check)
        producer.flush()
    print("done", flush=True)
