import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** The drill's application on the Java client. ../README.md describes it. */
public final class Client {
    private static final String TOPIC = env("TOPIC");
    private static final Path TRIGGER = Path.of(env("TRIGGER"));

    private Client() {}

    public static void main(String[] args) throws IOException, InterruptedException {
        switch (env("ROLE")) {
            case "producer" -> produce();
            case "transaction" -> transact();
            default -> consume();
        }
    }

    private static String env(String name) {
        return System.getenv(name);
    }

    private static long number(String name) {
        return Long.parseLong(env(name));
    }

    private static void log(String event, int partition, int id, long offset, String text) {
        String line = System.currentTimeMillis() + " " + event + " " + partition + " " + id + " " + offset + " " + text;
        System.out.println(line.strip());
    }

    private static boolean misbehaves(String how) {
        return env("MISBEHAVIOUR").equals(how) && Files.exists(TRIGGER);
    }

    private static Properties commonSettings() {
        Properties settings = new Properties();
        settings.put("bootstrap.servers", env("BOOTSTRAP"));
        settings.put("client.id", env("CLIENT_ID"));
        settings.put("request.timeout.ms", env("REQUEST_TIMEOUT_MS"));
        if (!env("SASL_USER").isEmpty()) {
            settings.put("security.protocol", "SASL_PLAINTEXT");
            settings.put("sasl.mechanism", "PLAIN");
            settings.put("sasl.jaas.config", "org.apache.kafka.common.security.plain.PlainLoginModule required"
                    + " username=\"" + env("SASL_USER") + "\" password=\"" + env("SASL_PASSWORD") + "\";");
        }
        return settings;
    }

    private static void send(KafkaProducer<String, String> producer, int partition, int id, int size) {
        log("sent", partition, id, -1, "");
        try {
            producer.send(new ProducerRecord<>(TOPIC, partition, null, "x".repeat(size)), (stored, error) -> {
                if (error == null) {
                    log("acknowledged", partition, id, stored.offset(), "");
                } else {
                    log("failed", partition, id, -1, error.getClass().getSimpleName());
                }
            });
        } catch (KafkaException error) {
            log("failed", partition, id, -1, error.getClass().getSimpleName());
        }
    }

    private static void produce() throws IOException {
        Properties settings = commonSettings();
        settings.put("acks", env("ACKS"));
        settings.put("enable.idempotence", env("IDEMPOTENT"));
        settings.put("delivery.timeout.ms", env("DELIVERY_TIMEOUT_MS"));
        try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
                var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8))) {
            input.lines().map(line -> line.split(" ")).forEach(words ->
                    send(producer, Integer.parseInt(words[0]), Integer.parseInt(words[1]), Integer.parseInt(words[2])));
        }
    }

    private static void transact() throws IOException {
        Properties settings = commonSettings();
        settings.put("transactional.id", env("CLIENT_ID"));
        try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer())) {
            producer.initTransactions();
            producer.beginTransaction();
            send(producer, 0, 0, 1);
            System.in.readAllBytes();
            producer.commitTransaction();
        }
    }

    private static Properties consumerSettings() {
        Properties settings = commonSettings();
        settings.put("group.id", env("GROUP"));
        settings.put("group.protocol", env("GROUP_PROTOCOL"));
        settings.put("auto.offset.reset", "earliest");
        settings.put("enable.auto.commit", env("COMMIT").equals("auto"));
        settings.put("auto.commit.interval.ms", env("COMMIT_INTERVAL_MS"));
        settings.put("max.poll.interval.ms", env("POLL_INTERVAL_MS"));
        settings.put("isolation.level", env("ISOLATION"));
        if (env("GROUP_PROTOCOL").equals("classic")) {
            settings.put("session.timeout.ms", env("SESSION_TIMEOUT_MS"));
            settings.put("heartbeat.interval.ms", env("HEARTBEAT_MS"));
        }
        if (env("SMALL_FETCHES").equals("true")) {
            settings.put("max.partition.fetch.bytes", "2048");
        }
        return settings;
    }

    private static void consume() throws IOException, InterruptedException {
        try (var consumer = new KafkaConsumer<>(consumerSettings(), new StringDeserializer(), new StringDeserializer())) {
            consumer.subscribe(List.of(TOPIC));
            long lastCommit = System.currentTimeMillis();
            while (!misbehaves("member_exits")) {
                try {
                    handle(consumer, consumer.poll(Duration.ofMillis(200)));
                    if (System.currentTimeMillis() - lastCommit >= number("COMMIT_INTERVAL_MS")) {
                        lastCommit = System.currentTimeMillis();
                        commit(consumer);
                    }
                } catch (KafkaException error) {
                    System.err.println(error);
                    Thread.sleep(500);
                }
            }
        }
    }

    private static void handle(KafkaConsumer<String, String> consumer, ConsumerRecords<String, String> records)
            throws IOException, InterruptedException {
        if (!records.isEmpty() && misbehaves("poll_interval")) {
            Thread.sleep(number("POLL_INTERVAL_MS") + 2000);
        }
        for (TopicPartition partition : records.partitions()) {
            for (ConsumerRecord<String, String> record : records.records(partition)) {
                while (misbehaves("stops_polling")) {
                    Thread.sleep(100);
                }
                Thread.sleep(number("WORK_MS"));
                log("processed", record.partition(), -1, record.offset(), "");
                if (misbehaves("poison")) {
                    Thread.sleep(300);
                    consumer.seek(partition, record.offset());
                    break;
                }
                if (misbehaves("seeks_ahead")) {
                    Files.delete(TRIGGER);
                    consumer.seek(partition, record.offset() + 2000);
                    break;
                }
            }
        }
    }

    private static void commit(KafkaConsumer<String, String> consumer) {
        if (env("COMMIT").equals("auto") || misbehaves("stops_committing")) {
            return;
        }
        Map<TopicPartition, OffsetAndMetadata> offsets = new HashMap<>();
        for (TopicPartition partition : consumer.assignment()) {
            offsets.put(partition, new OffsetAndMetadata(consumer.position(partition)));
        }
        consumer.commitSync(offsets);
        offsets.forEach((partition, done) -> log("committed", partition.partition(), -1, done.offset(), ""));
    }
}
