package kafkatap.agent;

import java.io.IOException;
import java.io.OutputStream;
import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.lang.instrument.UnmodifiableClassException;
import java.lang.ref.WeakReference;
import java.net.Socket;
import java.nio.channels.FileChannel;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.security.ProtectionDomain;
import java.util.Collections;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import javax.net.ssl.SSLEngine;

/**
 * Patches Kafka's transport layer for as long as one kafkatap reads the pipe. It writes these lines:
 *
 * <pre>
 * ready PATCHED_CLASSES, or else: failed TEXT
 * keys LOCAL_PORT REMOTE_PORT,SECRET,SECRET
 * problem TEXT
 * </pre>
 */
final class Session implements Runnable, ClassFileTransformer {
    /** Only the end of the name is fixed, because applications shade the library. */
    private static final String LAYER = "kafka/common/network/SslTransportLayer";
    private static final int MAX_QUEUED = 65536;
    private static final long HEARTBEAT_MILLIS = 250;

    private final Path pipe;
    private final Instrumentation instrumentation;
    /** The application's threads only offer to this queue, so they never wait for kafkatap. */
    private final BlockingQueue<String> lines = new LinkedBlockingQueue<>(MAX_QUEUED);
    private final Set<Object> reported = Collections.synchronizedSet(Collections.newSetFromMap(new WeakHashMap<>()));
    /** Spares most calls the lock of reported. A stale entry only costs that lock. */
    private final WeakReference<?>[] recent = new WeakReference<?>[8192];
    private volatile Function<SSLEngine, String> ciphers;

    Session(Path pipe, Instrumentation instrumentation) {
        this.pipe = pipe;
        this.instrumentation = instrumentation;
    }

    @Override
    public void run() {
        try (OutputStream out = openPipe()) {
            try {
                start();
            } catch (Exception | LinkageError error) {
                send(out, "failed the agent could not start: " + error);
                return;
            }
            while (true) {
                // An empty line fails as soon as kafkatap has gone, however it ended.
                String line = lines.poll(HEARTBEAT_MILLIS, TimeUnit.MILLISECONDS);
                send(out, line == null ? "" : line);
            }
        } catch (Throwable error) {
            // This is how a session ends.
        } finally {
            stop();
        }
    }

    /** Holds a reading end meanwhile, or else opening would block for ever if kafkatap had gone. */
    private OutputStream openPipe() throws IOException {
        FileChannel bothEnds = FileChannel.open(pipe, StandardOpenOption.READ, StandardOpenOption.WRITE);
        try {
            return Files.newOutputStream(pipe, StandardOpenOption.WRITE);
        } finally {
            bothEnds.close();
        }
    }

    private static void send(OutputStream out, String line) throws IOException {
        out.write((line + "\n").getBytes(StandardCharsets.UTF_8));
    }

    private void start() throws IOException, ReflectiveOperationException, UnmodifiableClassException {
        // The jar is about to be removed, so these cannot be loaded later.
        Class.forName(Patcher.class.getName());
        Class.forName(Ciphers.class.getName());
        ciphers = Agent.ciphers(pipe.resolveSibling("agent.jar"), instrumentation);
        Agent.SESSIONS.add(this);
        instrumentation.addTransformer(this, true);
        lines.add("ready " + retransform());
    }

    private void stop() {
        try {
            Agent.SESSIONS.remove(this);
            boolean patched = instrumentation.removeTransformer(this);
            if (patched) {
                retransform();
            }
        } catch (Throwable error) {
            // A patch that stays finds no session, and does nothing.
        }
    }

    private int retransform() throws UnmodifiableClassException {
        String name = LAYER.replace('/', '.');
        int count = 0;
        for (Class<?> loaded : instrumentation.getAllLoadedClasses()) {
            if (loaded.getName().endsWith(name)) {
                instrumentation.retransformClasses(loaded);
                count++;
            }
        }
        return count;
    }

    @Override
    public byte[] transform(ClassLoader loader, String name, Class<?> loaded, ProtectionDomain domain, byte[] bytes) {
        if (name == null || !name.endsWith(LAYER)) {
            return null;
        }
        try {
            // Otherwise the added call would fail in the application.
            if (Class.forName(Agent.class.getName(), false, loader) != Agent.class) {
                throw new ClassNotFoundException();
            }
            return new Patcher(bytes).patch(Agent.class.getName().replace('.', '/'), "used");
        } catch (ClassNotFoundException error) {
            lines.offer("problem the class loader of its Kafka library cannot see an agent");
        } catch (IOException | RuntimeException error) {
            lines.offer("problem its class " + name + " has a form that is not known: " + error);
        }
        return null;
    }

    /** Reports a layer's keys, the first time that it is used after its handshake. */
    void used(Object layer) {
        int slot = System.identityHashCode(layer) & (recent.length - 1);
        WeakReference<?> last = recent[slot];
        if (last != null && last.get() == layer) {
            return;
        }
        if (reported.contains(layer) || report(layer)) {
            reported.add(layer);
            recent[slot] = new WeakReference<>(layer);
        }
    }

    /** Returns false if it must be tried again. */
    private boolean report(Object layer) {
        try {
            if (!(Boolean) layer.getClass().getMethod("ready").invoke(layer)) {
                return false;
            }
            Socket socket = ((SocketChannel) Ciphers.field(layer, "socketChannel")).socket();
            String secrets = ciphers.apply((SSLEngine) Ciphers.field(layer, "sslEngine"));
            return lines.offer("keys " + socket.getLocalPort() + " " + socket.getPort() + "," + secrets);
        } catch (IllegalStateException error) {
            lines.offer("problem " + error.getMessage());
        } catch (ReflectiveOperationException | RuntimeException error) {
            lines.offer("problem its keys cannot be read: " + error);
        }
        return true;
    }
}
