// The application on KafkaJS. ../doc.go describes it.
const fs = require("node:fs");
const readline = require("node:readline");
const { Kafka, logLevel } = require("kafkajs");

const { BOOTSTRAP = "", CA = "", CLIENT_ID, TOPIC = "" } = process.env;
const kafka = new Kafka({
  brokers: [BOOTSTRAP],
  clientId: CLIENT_ID,
  ssl: { ca: fs.readFileSync(CA) },
  connectionTimeout: 30000,
  logLevel: logLevel.ERROR,
});

async function visit() {
  const visitor = kafka.admin();
  await visitor.connect();
  await visitor.describeCluster();
  await visitor.disconnect();
}

async function main() {
  const producer = kafka.producer();
  await producer.connect();
  let next = 0;
  for await (const line of readline.createInterface({ input: process.stdin })) {
    if (line === "visit") {
      await visit();
    } else {
      const length = Number(line.split(" ")[1]);
      const messages = Array.from({ length }, (_, i) => ({ value: String(next + i) }));
      next += length;
      await producer.send({ topic: TOPIC, messages });
    }
    console.log("done");
  }
  await producer.disconnect();
}

main();
