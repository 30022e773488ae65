import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.ProduceResponseData;
import org.apache.kafka.common.protocol.ByteBufferAccessor;

/** Prints the leader hints that Kafka's own parser finds in each API VERSION FILE. */
public class Hints {
    public static void main(String[] args) throws Exception {
        for (int i = 0; i < args.length; i += 3) {
            short version = Short.parseShort(args[i + 1]);
            ByteBuffer frame = ByteBuffer.wrap(Files.readAllBytes(Path.of(args[i + 2])));
            frame.position(9); // the size, the correlation id and no tags
            ByteBufferAccessor body = new ByteBufferAccessor(frame);
            StringBuilder line = new StringBuilder(args[i]);
            if (args[i].equals("Fetch")) {
                new FetchResponseData(body, version).nodeEndpoints().forEach(n -> line.append(" " + n.host() + ":" + n.port()));
            } else {
                new ProduceResponseData(body, version).nodeEndpoints().forEach(n -> line.append(" " + n.host() + ":" + n.port()));
            }
            System.out.println(frame.hasRemaining() ? "bytes are left over" : line);
        }
    }
}
