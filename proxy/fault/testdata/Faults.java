import java.time.Duration;
import java.util.*;
import java.util.concurrent.*;
import org.apache.kafka.clients.admin.*;
import org.apache.kafka.clients.consumer.*;
import org.apache.kafka.clients.producer.*;
import org.apache.kafka.common.*;
import org.apache.kafka.common.serialization.*;

/**
 * Writes numbered records through a proxy and reads them back, once for each scene. A scene's name
 * is its topic and its client id. Arguments: proxy, broker, scenes. Prints one JSON line a scene.
 */
public class Faults {
  static final int RECORDS = 20;

  public static void main(String[] args) throws Exception {
    List<String> scenes = List.of(args).subList(2, args.length);
    try (Admin admin = Admin.create(Map.<String, Object>of("bootstrap.servers", args[1]))) {
      admin.createTopics(scenes.stream().map(s -> new NewTopic(s, 1, (short) 1)).toList()).all().get();
      Map<TopicPartition, OffsetSpec> ends = new HashMap<>();
      scenes.forEach(s -> ends.put(new TopicPartition(s, 0), OffsetSpec.latest()));
      admin.listOffsets(ends).all().get(); // Waits for the leaders.
    }
    for (String scene : scenes) {
      String written = write(args[0], scene);
      System.out.printf("{\"Scene\":\"%s\",%s,\"Read\":%s}%n", scene, written, read(args[0], scene));
    }
  }

  static String write(String proxy, String scene) throws Exception {
    // One record a batch, and several batches in flight unless the producer is plain.
    boolean plain = scene.endsWith("plain");
    Map<String, Object> config = Map.of("bootstrap.servers", proxy, "client.id", scene, "batch.size", 300,
        "delivery.timeout.ms", 30_000, "request.timeout.ms", 20_000,
        "enable.idempotence", !plain, "max.in.flight.requests.per.connection", plain ? 1 : 5);
    try (var producer = new KafkaProducer<>(config, new StringSerializer(), new StringSerializer())) {
      List<Future<RecordMetadata>> sent = new ArrayList<>();
      for (int i = 0; i < RECORDS; i++) {
        sent.add(producer.send(new ProducerRecord<>(scene, String.format("%-200d", i))));
      }
      List<String> errors = new ArrayList<>();
      for (var result : sent) {
        try {
          result.get();
        } catch (ExecutionException e) {
          errors.add('"' + e.getCause().getClass().getSimpleName() + '"');
        }
      }
      return String.format("\"Errors\":%s,\"Retries\":%d,\"Latency\":%d,\"Throttle\":%d", errors,
          metric(producer, "record-retry-total"), metric(producer, "request-latency-max"),
          metric(producer, "produce-throttle-time-max"));
    }
  }

  static long metric(Producer<?, ?> producer, String name) {
    return producer.metrics().entrySet().stream()
        .filter(m -> m.getKey().group().equals("producer-metrics") && m.getKey().name().equals(name))
        .mapToLong(m -> ((Double) m.getValue().metricValue()).longValue()).findFirst().orElseThrow();
  }

  static List<String> read(String proxy, String scene) {
    Map<String, Object> config = Map.of("bootstrap.servers", proxy, "client.id", scene,
        "auto.offset.reset", "earliest", "fetch.max.wait.ms", 50);
    try (var consumer = new KafkaConsumer<>(config, new StringDeserializer(), new StringDeserializer())) {
      var partition = new TopicPartition(scene, 0);
      consumer.assign(List.of(partition));
      long end = consumer.endOffsets(List.of(partition)).get(partition);
      List<String> values = new ArrayList<>();
      while (consumer.position(partition) < end) consumer.poll(Duration.ofMillis(100)).forEach(r -> values.add(r.value().trim()));
      return values;
    }
  }
}
