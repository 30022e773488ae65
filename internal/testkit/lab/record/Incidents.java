import java.util.*;
import java.util.concurrent.TimeUnit;
import org.apache.kafka.clients.admin.*;
import org.apache.kafka.clients.producer.*;

/** The clients' part in scenes whose trouble lies in a broker, the network or a setting: Incidents SCENE TOPIC ARGS... */
public class Incidents extends Scenes {
  static final long EVER = 1L << 40;

  /** Each argument lists one partition's replicas. The replication port works whatever the clients' one advertises. */
  static void place(String topic, List<String> partitions) throws Exception {
    var replicas = new HashMap<Integer, List<Integer>>();
    for (var ids : partitions) replicas.put(replicas.size(), Arrays.stream(ids.split(",")).map(Integer::valueOf).toList());
    try (var admin = Admin.create(conf("ops-console", "bootstrap.servers", HOST + ":9091"))) {
      admin.createTopics(List.of(new NewTopic(topic, replicas))).all().get();
    }
    Thread.sleep(1500);
  }

  /** Writes to one partition, is quiet for 75 s, and writes again. */
  static void occasional(String id, String topic, int partition) {
    spawn(id, () -> {
      try (var p = producer(id, "request.timeout.ms", "10000")) {
        for (int i = 0; i < 6; i++) {
          Thread.sleep(i == 3 ? 75_000 : 500);
          long start = System.currentTimeMillis();
          p.send(rec(topic, partition + 3 * i)).get();
          say(id + " wrote record " + i + " in " + (System.currentTimeMillis() - start) + " ms");
        }
      }
    });
  }

  /** Writes to every partition each second, and reports what arrived when it gives up. */
  static void hopeful(String id, String topic, int seconds) throws Exception {
    try (var p = producer(id, "request.timeout.ms", "3000", "delivery.timeout.ms", "8000", "max.block.ms", "8000")) {
      var outcomes = new TreeMap<String, Integer>();
      for (int i = 0; i < 3 * seconds; i++) {
        int partition = i % 3;
        p.send(rec(topic, i), (m, e) -> {
          synchronized (outcomes) { outcomes.merge(topic + "-" + partition + " " + (e == null ? "written" : e.getClass().getSimpleName()), 1, Integer::sum); }
        });
        Thread.sleep(333);
      }
      p.flush();
      say(id + ": " + outcomes);
    }
  }

  public static void main(String[] args) throws Exception {
    String topic = args[1], api = topic + "-api", worker = topic + "-worker", group = topic + "-workers";
    switch (args[0]) {
      case "place" -> place(topic, List.of(args).subList(2, args.length));
      case "idle-drop" -> {
        occasional(api, topic, 0);
        occasional(topic + "-batch", topic, 1);
      }
      case "slow-broker" -> {
        // With acks=all every leader would wait for the slow broker, which is also a follower.
        steady(api, topic, 110, "acks", "1", "enable.idempotence", "false");
        member(worker, group, topic, EVER, 0);
        TimeUnit.SECONDS.sleep(60);
      }
      case "under-replicated" -> {
        steady(api, topic, 250, "acks", "1", "enable.idempotence", "false", "metadata.max.age.ms", "3000");
        TimeUnit.SECONDS.sleep(95);
      }
      case "growing-lag" -> {
        steady(api, topic, 40, "linger.ms", "500");
        member(worker, group, topic, EVER, 1000, "max.poll.records", "10", "auto.commit.interval.ms", "2000");
        TimeUnit.SECONDS.sleep(70);
      }
      case "metadata-storm" -> {
        steady(api, topic, 500, "metadata.max.age.ms", "30", "retry.backoff.ms", "30");
        member(worker, group, topic, EVER, 0);
        TimeUnit.SECONDS.sleep(25);
      }
      case "hopeful" -> hopeful(api, topic, Integer.parseInt(args[2]));
      default -> throw new IllegalArgumentException("no scene is called " + args[0]);
    }
    finish();
  }
}
