"""The drill's application on librdkafka. ../README.md describes it."""

import os
import sys
import threading
import time
from functools import partial

from confluent_kafka import (
    Consumer,
    KafkaError,
    KafkaException,
    Message,
    Producer,
    TopicPartition,
)

Settings = dict[str, str | int | bool]

ENV = os.environ
TOPIC = ENV["TOPIC"]


def log(event: str, partition: int, record: int, offset: int, text: str = "") -> None:
    line = f"{time.time_ns() // 1_000_000} {event} {partition} {record} {offset} {text}"
    os.write(sys.stdout.fileno(), f"{line.rstrip()}\n".encode())


def seconds(name: str) -> float:
    return int(ENV[name]) / 1000


def misbehaves(how: str) -> bool:
    return ENV["MISBEHAVIOUR"] == how and os.path.exists(ENV["TRIGGER"])


def common_settings() -> Settings:
    settings: Settings = {
        "bootstrap.servers": ENV["BOOTSTRAP"],
        "client.id": ENV["CLIENT_ID"],
        "socket.timeout.ms": ENV["REQUEST_TIMEOUT_MS"],
    }
    if ENV["SASL_USER"]:
        settings["security.protocol"] = "SASL_PLAINTEXT"
        settings["sasl.mechanism"] = "PLAIN"
        settings["sasl.username"] = ENV["SASL_USER"]
        settings["sasl.password"] = ENV["SASL_PASSWORD"]
    return settings


def delivered(
    partition: int, record: int, error: KafkaError | None, message: Message
) -> None:
    if error:
        log("failed", partition, record, -1, error.name())
        return
    # A retry that the broker knew for a duplicate has no offset.
    offset = message.offset()
    log("acknowledged", partition, record, -1 if offset is None else offset)


def serve_callbacks(producer: Producer) -> None:
    while True:
        producer.poll(0.5)


def produce() -> None:
    settings = common_settings()
    settings["acks"] = ENV["ACKS"]
    settings["enable.idempotence"] = ENV["IDEMPOTENT"]
    settings["request.timeout.ms"] = ENV["REQUEST_TIMEOUT_MS"]
    settings["delivery.timeout.ms"] = ENV["DELIVERY_TIMEOUT_MS"]
    producer = Producer(settings)
    threading.Thread(target=serve_callbacks, args=[producer], daemon=True).start()
    for line in sys.stdin:
        partition, record, size = map(int, line.split())
        log("sent", partition, record, -1)
        done = partial(delivered, partition, record)
        try:
            producer.produce(TOPIC, b"x" * size, partition=partition, on_delivery=done)
        except KafkaException as error:
            log("failed", partition, record, -1, error.args[0].name())


def transact() -> None:
    settings = common_settings()
    settings["socket.timeout.ms"] = 30000
    settings["transactional.id"] = ENV["CLIENT_ID"]
    producer = Producer(settings)
    producer.init_transactions()
    producer.begin_transaction()
    log("sent", 0, 0, -1)
    producer.produce(TOPIC, b"x", partition=0, on_delivery=partial(delivered, 0, 0))
    producer.flush()
    sys.stdin.read()
    producer.commit_transaction()


def consumer_settings() -> Settings:
    settings = common_settings()
    settings["group.id"] = ENV["GROUP"]
    settings["group.protocol"] = ENV["GROUP_PROTOCOL"]
    settings["auto.offset.reset"] = "earliest"
    settings["enable.auto.commit"] = ENV["COMMIT"] == "auto"
    settings["auto.commit.interval.ms"] = ENV["COMMIT_INTERVAL_MS"]
    settings["max.poll.interval.ms"] = ENV["POLL_INTERVAL_MS"]
    settings["isolation.level"] = ENV["ISOLATION"]
    if ENV["GROUP_PROTOCOL"] == "classic":
        settings["session.timeout.ms"] = ENV["SESSION_TIMEOUT_MS"]
        settings["heartbeat.interval.ms"] = ENV["HEARTBEAT_MS"]
    if ENV["SMALL_FETCHES"] == "true":
        settings["max.partition.fetch.bytes"] = 2048
        settings["queued.min.messages"] = 50
        settings["fetch.queue.backoff.ms"] = 100
    return settings


def handle(consumer: Consumer, partition: int, offset: int) -> None:
    while misbehaves("stops_polling"):
        time.sleep(0.1)
    if misbehaves("poll_interval"):
        time.sleep(seconds("POLL_INTERVAL_MS") + 2)
    time.sleep(seconds("WORK_MS"))
    log("processed", partition, -1, offset)
    if misbehaves("poison"):
        time.sleep(0.3)
        consumer.seek(TopicPartition(TOPIC, partition, offset))
    if misbehaves("seeks_ahead"):
        os.remove(ENV["TRIGGER"])
        consumer.seek(TopicPartition(TOPIC, partition, offset + 2000))


def commit(consumer: Consumer) -> None:
    if ENV["COMMIT"] == "auto" or misbehaves("stops_committing"):
        return
    try:
        for done in consumer.commit(asynchronous=False):
            if done.offset >= 0 and not done.error:
                log("committed", done.partition, -1, done.offset)
    except KafkaException as error:
        print(error, file=sys.stderr)


def consume() -> None:
    consumer = Consumer(consumer_settings())
    consumer.subscribe([TOPIC])
    last_commit = time.monotonic()
    while not misbehaves("member_exits"):
        message = consumer.poll(0.2)
        if message is None:
            continue
        if message.error():
            print(message.error(), file=sys.stderr)
            continue
        handle(consumer, message.partition() or 0, message.offset() or 0)
        if time.monotonic() - last_commit >= seconds("COMMIT_INTERVAL_MS"):
            commit(consumer)
            last_commit = time.monotonic()
    consumer.close()


if __name__ == "__main__":
    {"producer": produce, "consumer": consume, "transaction": transact}[ENV["ROLE"]]()
