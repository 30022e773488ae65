// Prints the name of each setting that Kafka has, after "client" or "server".
import java.util.Collection;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.coordinator.group.GroupConfig;
import org.apache.kafka.server.config.AbstractKafkaConfig;
import org.apache.kafka.storage.internals.log.LogConfig;

public class Settings {
  static void print(String side, Collection<String> names) {
    names.forEach(name -> System.out.println(side + " " + name));
  }

  public static void main(String[] args) {
    print("client", ConsumerConfig.configNames());
    print("client", ProducerConfig.configNames());
    print("server", AbstractKafkaConfig.CONFIG_DEF.names());
    print("server", LogConfig.configNames());
    print("server", GroupConfig.configNames());
  }
}
