// The drill's application on KafkaJS. ../README.md describes it.
import { existsSync, rmSync } from "node:fs";
import process from "node:process";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import kafkajs from "kafkajs";

/** @param {string} name */
const env = (name) => process.env[name] ?? "";
/** @param {string} name */
const number = (name) => Number(env(name));
/** @param {string} how */
const misbehaves = (how) => env("MISBEHAVIOUR") === how && existsSync(env("TRIGGER"));
/** @param {unknown} problem */
const complain = (problem) => process.stderr.write(`${problem}\n`);

const topic = env("TOPIC");
const kafka = new kafkajs.Kafka({
  brokers: env("BOOTSTRAP").split(","),
  clientId: env("CLIENT_ID"),
  requestTimeout: number("REQUEST_TIMEOUT_MS"),
  sasl: env("SASL_USER") ? { mechanism: "plain", username: env("SASL_USER"), password: env("SASL_PASSWORD") } : undefined,
  logLevel: kafkajs.logLevel.ERROR,
  logCreator: () => (entry) => complain(entry.log.message),
});

/**
 * @param {string} event
 * @param {number} partition
 * @param {number} id
 * @param {number | string} offset
 * @param {string} [reason]
 */
function log(event, partition, id, offset, reason = "") {
  const line = `${Date.now()} ${event} ${partition} ${id} ${offset} ${reason}`;
  process.stdout.write(`${line.trimEnd()}\n`);
}

/**
 * @param {kafkajs.Producer | kafkajs.Transaction} sender
 * @param {number} partition
 * @param {number} id
 * @param {number} size
 */
async function send(sender, partition, id, size) {
  log("sent", partition, id, -1);
  try {
    const messages = [{ partition, value: "x".repeat(size) }];
    const [stored] = await sender.send({ topic, acks: number("ACKS"), messages });
    if (!stored) {
      throw new Error("the partition has no leader");
    }
    log("acknowledged", partition, id, stored.baseOffset ?? -1);
  } catch (error) {
    log("failed", partition, id, -1, String(error).split("\n")[0]);
  }
}

async function produce() {
  // KafkaJS has no delivery timeout, so the retries are made to last about as long.
  const retry = { maxRetryTime: 1000, retries: Math.ceil(number("DELIVERY_TIMEOUT_MS") / 1000) };
  const producer = kafka.producer({ idempotent: env("IDEMPOTENT") === "true", allowAutoTopicCreation: false, retry });
  await producer.connect();
  for await (const line of createInterface({ input: process.stdin })) {
    const [partition, id, size] = line.split(" ").map(Number);
    void send(producer, partition, id, size);
  }
  await producer.disconnect();
}

async function transact() {
  const producer = kafka.producer({ transactionalId: env("CLIENT_ID"), idempotent: true, maxInFlightRequests: 1 });
  await producer.connect();
  const transaction = await producer.transaction();
  await send(transaction, 0, 0, 1);
  await text(process.stdin);
  await transaction.commit();
  await producer.disconnect();
}

/**
 * @param {kafkajs.Consumer} consumer
 * @param {kafkajs.EachMessagePayload} payload
 * @returns {Promise<boolean>} whether the record is done with
 */
async function handle(consumer, { partition, message, heartbeat }) {
  while (misbehaves("stops_polling")) {
    await sleep(100);
    await heartbeat();
  }
  if (misbehaves("poll_interval")) {
    await sleep(number("SESSION_TIMEOUT_MS") + 2000);
  }
  await sleep(number("WORK_MS"));
  log("processed", partition, -1, message.offset);
  if (misbehaves("poison")) {
    await sleep(300);
    consumer.seek({ topic, partition, offset: message.offset });
    return false;
  }
  if (misbehaves("seeks_ahead")) {
    rmSync(env("TRIGGER"));
    consumer.seek({ topic, partition, offset: String(Number(message.offset) + 2000) });
    return false;
  }
  return true;
}

/**
 * @param {kafkajs.Consumer} consumer
 * @param {Map<number, string>} positions
 */
async function commit(consumer, positions) {
  if (env("COMMIT") === "auto" || misbehaves("stops_committing")) {
    return;
  }
  await consumer.commitOffsets([...positions].map(([partition, offset]) => ({ topic, partition, offset })));
  positions.forEach((offset, partition) => log("committed", partition, -1, offset));
}

async function consume() {
  const consumer = kafka.consumer({
    groupId: env("GROUP"),
    sessionTimeout: number("SESSION_TIMEOUT_MS"),
    heartbeatInterval: number("HEARTBEAT_MS"),
    readUncommitted: env("ISOLATION") === "read_uncommitted",
    maxBytesPerPartition: env("SMALL_FETCHES") === "true" ? 2048 : 1048576,
    maxWaitTimeInMs: 500,
    allowAutoTopicCreation: false,
  });
  /** @type {Map<number, string>} */
  const positions = new Map();
  let lastCommit = Date.now();
  let running = false;
  consumer.on(consumer.events.CRASH, ({ payload }) => {
    running = payload.restart;
  });

  /** @param {kafkajs.EachMessagePayload} payload */
  async function eachMessage(payload) {
    if (await handle(consumer, payload)) {
      positions.set(payload.partition, String(Number(payload.message.offset) + 1));
    }
    if (Date.now() - lastCommit >= number("COMMIT_INTERVAL_MS")) {
      lastCommit = Date.now();
      await commit(consumer, positions).catch(complain);
    }
  }

  async function start() {
    await consumer.connect();
    await consumer.subscribe({ topic, fromBeginning: true });
    running = true;
    await consumer.run({ autoCommit: env("COMMIT") === "auto", eachMessage });
  }

  // KafkaJS stops for good on an error that it does not retry, such as a denial.
  while (!misbehaves("member_exits")) {
    if (!running) {
      await start().catch(complain);
    }
    await sleep(500);
  }
  await consumer.disconnect();
}

if (env("ROLE") === "producer") {
  await produce();
} else if (env("ROLE") === "transaction") {
  await transact();
} else {
  await consume();
}
