"""produce.py BOOTSTRAP REGISTRY: writes records with Confluent's serializers, which register their schemas."""

import datetime
import decimal
import importlib
import struct
import sys
import sysconfig
import tempfile
from pathlib import Path

from confluent_kafka import Producer
from confluent_kafka.schema_registry import Schema, SchemaReference, SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from grpc_tools import protoc

HERE = Path(__file__).parent
NOON = datetime.datetime(2026, 1, 2, 12, 0, 0, 250000, tzinfo=datetime.timezone.utc)
producer = Producer({"bootstrap.servers": sys.argv[1], "client.id": "shop-api"})
registry = SchemaRegistryClient({"url": sys.argv[2]})


def send(topic, serializer, value, key=None):
    producer.produce(topic, key=key, value=serializer(value, SerializationContext(topic, MessageField.VALUE)))


def with_reference(kind, file, name, referred_file):
    registry.register_schema(name, Schema((HERE / referred_file).read_text(), kind))
    return Schema((HERE / file).read_text(), kind, [SchemaReference(name, name, 1)])


def send_avro():
    orders = AvroSerializer(registry, with_reference("AVRO", "order.avsc", "shop.Customer", "customer.avsc"))
    keys = AvroSerializer(registry, '"string"')
    order = {
        "id": 2**53 + 1,
        "customer": {"name": "Zoë", "tier": "GOLD"},
        "total": decimal.Decimal("19.99"),
        "placed": NOON,
        "note": "\x1b[2J<b>",
        "weights": {"b": 0.1, "a": float("inf")},
        "tags": ["gift"],
        "digest": b"\xff\x00",
    }
    # With its framing the first key has 8 bytes, as a plain integer has.
    send("orders", orders, order, keys("o1", SerializationContext("orders", MessageField.KEY)))
    order.update(id=2, total=decimal.Decimal("-5.00"), note=None, weights={}, tags=[])
    send("orders", orders, order, keys("order-2", SerializationContext("orders", MessageField.KEY)))


def send_protobuf():
    with tempfile.TemporaryDirectory() as out:
        folders = [HERE, sysconfig.get_path("purelib"), Path(protoc.__file__).parent / "_proto"]
        protoc.main(["protoc", *(f"-I{f}" for f in folders), f"--python_out={out}", "shop/address.proto", "shop/shipment.proto"])
        sys.path.append(out)
        shop = importlib.import_module("shop.shipment_pb2")
    shipment = shop.Shipment(order_id=2**53 + 1, to={"city": "Oslo"}, packed=NOON, due={"year": 2026, "month": 1, "day": 5}, items={"pen": 2})
    send("shipments", ProtobufSerializer(shop.Shipment, registry), shipment)
    send("scans", ProtobufSerializer(shop.Depot.Scan, registry), shop.Depot.Scan(code="A7", weights=[1.5]))


def send_json():
    refunds = JSONSerializer(with_reference("JSON", "refund.json", "money.json", "money.json"), registry)
    send("refunds", refunds, {"amount": {"cents": 250}})


def send_integers():
    # The key's bytes would also be the string "hi" in the schema of the orders' keys.
    key_schema = registry.get_latest_version("orders-key").schema_id
    producer.produce("counters", key=struct.pack(">bI", 0, key_schema) + b"\x04hi", value=struct.pack(">q", 1_700_000_000_000))


for step in (send_avro, send_protobuf, send_json, send_integers):
    step()
    if producer.flush(60):
        sys.exit("not all records were written")
