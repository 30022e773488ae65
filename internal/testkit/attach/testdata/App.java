import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.Future;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;

/** The application on the Java client. ../doc.go describes it. */
public final class App {
    private static final String TOPIC = System.getenv("TOPIC");

    private App() {}

    private static KafkaProducer<String, String> connect() {
        Properties settings = new Properties();
        settings.put("bootstrap.servers", System.getenv("BOOTSTRAP"));
        settings.put("client.id", System.getenv("CLIENT_ID"));
        settings.put("linger.ms", "0");
        settings.put("security.protocol", "SSL");
        settings.put("ssl.truststore.type", "PEM");
        settings.put("ssl.truststore.location", System.getenv("CA"));
        settings.put("ssl.endpoint.identification.algorithm", "");
        settings.put("ssl.protocol", "TLSv1.3");
        settings.put("ssl.enabled.protocols", "TLSv1.2,TLSv1.3");
        if (System.getenv("CIPHER") != null) {
            settings.put("ssl.cipher.suites", System.getenv("CIPHER"));
        }
        return new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer());
    }

    public static void main(String[] args) throws Exception {
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
        try (KafkaProducer<String, String> producer = connect()) {
            int next = 0;
            for (String line = input.readLine(); line != null; line = input.readLine()) {
                if (line.equals("visit")) {
                    visit();
                } else {
                    int count = Integer.parseInt(line.substring("send ".length()));
                    send(producer, next, count);
                    next += count;
                }
                System.out.println("done");
            }
        }
    }

    private static void visit() {
        try (KafkaProducer<String, String> visitor = connect()) {
            visitor.partitionsFor(TOPIC);
        }
    }

    private static void send(KafkaProducer<String, String> producer, int first, int count) throws Exception {
        List<Future<?>> results = new ArrayList<>();
        for (int number = first; number < first + count; number++) {
            results.add(producer.send(new ProducerRecord<>(TOPIC, Integer.toString(number))));
        }
        for (Future<?> result : results) {
            result.get();
        }
    }
}
