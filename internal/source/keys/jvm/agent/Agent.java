package kafkatap.agent;

import java.io.IOException;
import java.lang.instrument.Instrumentation;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;
import javax.net.ssl.SSLEngine;

/**
 * Sends kafkatap the TLS keys of Kafka's connections.
 *
 * <p>A JVM never unloads these classes, so the build adds a hash of the source to the package's name.
 */
public final class Agent {
    static final List<Session> SESSIONS = new CopyOnWriteArrayList<>();

    private static Function<SSLEngine, String> ciphers;

    private Agent() {}

    /** Starts a session that writes to a named pipe, which lies beside this jar. */
    public static void agentmain(String pipe, Instrumentation instrumentation) {
        try {
            Session session = new Session(Paths.get(pipe), instrumentation);
            Thread thread = new Thread(session, "kafkatap");
            thread.setDaemon(true);
            thread.start();
        } catch (Throwable error) {
            // kafkatap notices the silence. The application's output is not ours to write to.
        }
    }

    /** Is called at the start of each read and write of a patched transport layer. It never throws. */
    public static void used(Object layer) {
        try {
            for (Session session : SESSIONS) {
                session.used(layer);
            }
        } catch (Throwable error) {
            // Even a lack of memory must not break the application's connection.
        }
    }

    /** Loads Ciphers in a loader of its own, so that the JDK's internals are not opened to the application. */
    @SuppressWarnings("unchecked")
    static synchronized Function<SSLEngine, String> ciphers(Path jar, Instrumentation instrumentation)
            throws IOException, ReflectiveOperationException {
        if (ciphers == null) {
            try (URLClassLoader loader = new URLClassLoader(new URL[] {jar.toUri().toURL()}, null)) {
                Class<?> reader = loader.loadClass(Agent.class.getPackage().getName() + ".Ciphers");
                openTlsInternals(reader, instrumentation);
                ciphers = (Function<SSLEngine, String>) reader.getConstructor().newInstance();
            }
        }
        return ciphers;
    }

    private static void openTlsInternals(Class<?> reader, Instrumentation instrumentation)
            throws ReflectiveOperationException {
        if (System.getProperty("java.specification.version").equals("1.8")) {
            return; // It has no modules.
        }
        Object base = Class.class.getMethod("getModule").invoke(SSLEngine.class);
        Object ours = Class.class.getMethod("getModule").invoke(reader);
        Map<String, Set<Object>> opens = Collections.singletonMap("sun.security.ssl", Collections.singleton(ours));
        Instrumentation.class
                .getMethod("redefineModule", base.getClass(), Set.class, Map.class, Map.class, Set.class, Map.class)
                .invoke(instrumentation, base, Collections.emptySet(), Collections.emptyMap(), opens,
                        Collections.emptySet(), Collections.emptyMap());
    }
}
