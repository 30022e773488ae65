import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewPartitionReassignment;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.ElectionType;
import org.apache.kafka.common.TopicPartition;

/** Journeys TOPIC: a producer and two groups log each record, while partition 0 changes its leader twice. */
public final class Journeys {
  private static final CountDownLatch reading = new CountDownLatch(2);

  public static void main(String[] args) throws Exception {
    String topic = args[0];
    Scenes.spawn("billing-1", () -> consume(topic, "billing", "classic"));
    Scenes.spawn("audit-1", () -> consume(topic, "audit", "consumer"));
    Thread producer = new Thread(() -> Scenes.attempt(topic + "-api", () -> produce(topic)));
    producer.start();
    reading.await();
    try (var admin = Admin.create(Scenes.conf("ops-console"))) {
      move(admin, new TopicPartition(topic, 0), List.of(2, 1));
      move(admin, new TopicPartition(topic, 0), List.of(1, 2));
    }
    Thread.sleep(2000);
    producer.interrupt();
    producer.join();
    Thread.sleep(3000);
    Scenes.finish();
  }

  private static void move(Admin admin, TopicPartition partition, List<Integer> replicas) throws Exception {
    Thread.sleep(2000);
    admin.alterPartitionReassignments(Map.of(partition, Optional.of(new NewPartitionReassignment(replicas)))).all().get();
    Thread.sleep(500);
    admin.electLeaders(ElectionType.PREFERRED, Set.of(partition)).all().get();
    Scenes.say("moved " + partition + " to broker " + replicas.get(0));
  }

  /** A line holds what happened, the key or else the group, the partition, and the offset. */
  private static void log(String what, String who, int partition, long offset) {
    Scenes.say(what + " " + who + " " + partition + " " + offset);
  }

  private static void produce(String topic) {
    try (var producer = Scenes.producer(topic + "-api")) {
      for (int i = 0; pause(); i++) {
        String key = "order-" + i;
        log("sent", key, i % 2, -1);
        producer.send(new ProducerRecord<>(topic, i % 2, key, "paid"), (stored, error) ->
            log(error == null ? "acknowledged" : "failed", key, stored.partition(), stored.offset()));
      }
    }
  }

  private static boolean pause() {
    try {
      Thread.sleep(80);
      return true;
    } catch (InterruptedException stop) {
      return false;
    }
  }

  private static void consume(String topic, String group, String protocol) throws InterruptedException {
    try (var consumer = Scenes.consumer(group + "-1", group, "enable.auto.commit", "false", "group.protocol", protocol)) {
      consumer.subscribe(List.of(topic));
      boolean started = false;
      while (!Scenes.done.get()) {
        Map<TopicPartition, OffsetAndMetadata> offsets = new HashMap<>();
        for (var record : consumer.poll(Duration.ofMillis(200))) {
          log("processed", group, record.partition(), record.offset());
          offsets.put(new TopicPartition(topic, record.partition()), new OffsetAndMetadata(record.offset() + 1));
        }
        if (offsets.isEmpty()) {
          continue;
        }
        consumer.commitSync(offsets);
        offsets.forEach((partition, next) -> log("committed", group, partition.partition(), next.offset()));
        if (!started) {
          started = true;
          reading.countDown();
        }
        Thread.sleep(300);
      }
    }
  }
}
