package kafkatap.agent;

import java.lang.reflect.Field;
import java.security.Key;
import java.util.function.Function;
import javax.net.ssl.SSLEngine;

/** Reads an engine's current keys, as "SUITE MATERIAL [IV]" in hex for each direction, with a comma between. */
public final class Ciphers implements Function<SSLEngine, String> {
    /** Agent calls this by reflection. */
    public Ciphers() {}

    @Override
    public String apply(SSLEngine engine) {
        String name = engine.getSession().getCipherSuite();
        boolean isTls13 = engine.getSession().getProtocol().equals("TLSv1.3");
        String suite = suite(name, isTls13);
        try {
            Object context = field(engine, "conContext");
            Object reading = field(field(context, "inputRecord"), "readCipher");
            Object writing = field(field(context, "outputRecord"), "writeCipher");
            return suite + " " + secret(reading, name, isTls13) + "," + suite + " " + secret(writing, name, isTls13);
        } catch (ReflectiveOperationException error) {
            throw new IllegalStateException("its TLS engine " + engine.getClass().getName()
                    + " is not that of OpenJDK 8u272 or later");
        }
    }

    private static String suite(String name, boolean isTls13) {
        if (name.contains("AES_128_GCM")) {
            return isTls13 ? "1301" : "c02f";
        }
        if (name.contains("AES_256_GCM")) {
            return isTls13 ? "1302" : "c030";
        }
        if (name.contains("CHACHA20")) {
            return isTls13 ? "1303" : "cca8";
        }
        throw new IllegalStateException("its cipher suite " + name + " is neither AES-GCM nor ChaCha20-Poly1305");
    }

    private static String secret(Object cipher, String name, boolean isTls13) throws ReflectiveOperationException {
        if (isTls13) {
            return hex(((Key) field(cipher, "baseSecret")).getEncoded());
        }
        byte[] iv = (byte[]) field(cipher, name.contains("GCM") ? "fixedIv" : "iv");
        return hex(((Key) field(cipher, "key")).getEncoded()) + " " + hex(iv);
    }

    private static String hex(byte[] bytes) {
        if (bytes == null) {
            throw new IllegalStateException("its keys are in a security module that does not give them out");
        }
        StringBuilder text = new StringBuilder();
        for (byte b : bytes) {
            text.append(Character.forDigit(b >> 4 & 15, 16));
            text.append(Character.forDigit(b & 15, 16));
        }
        return text.toString();
    }

    /** Reads a field of any visibility, which may be inherited. */
    static Object field(Object owner, String name) throws ReflectiveOperationException {
        for (Class<?> type = owner.getClass(); type != null; type = type.getSuperclass()) {
            for (Field field : type.getDeclaredFields()) {
                if (field.getName().equals(name)) {
                    field.setAccessible(true);
                    return field.get(owner);
                }
            }
        }
        throw new NoSuchFieldException(name);
    }
}
