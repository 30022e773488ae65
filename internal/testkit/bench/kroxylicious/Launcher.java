import io.kroxylicious.proxy.KafkaProxy;
import io.kroxylicious.proxy.config.ConfigParser;
import io.kroxylicious.proxy.internal.config.Features;

/** Runs Kroxylicious with the configuration that is its one argument. */
public final class Launcher {
    public static void main(String[] args) throws Exception {
        ConfigParser parser = new ConfigParser();
        new KafkaProxy(parser, parser.parseConfiguration(args[0]), Features.defaultFeatures()).startup().block();
    }
}
