package kafkatap.agent;

import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/**
 * Adds the call hook(this) at the start of a class's methods read and write. Chapter 4 of the JVM's specification
 * has the format. Anything that it does not know makes it throw, and the class then stays as it is.
 */
final class Patcher {
    /** The size of the added code. A multiple of four keeps the padding of switch instructions right. */
    private static final int SHIFT = 4;
    private static final int ADDED_CONSTANTS = 6;
    private static final int ACC_STATIC = 8;

    private final ByteBuffer in;
    private final ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    private final DataOutputStream out = new DataOutputStream(bytes);
    private String[] texts;
    private int hook;

    Patcher(byte[] original) {
        in = ByteBuffer.wrap(original);
    }

    private Patcher(Patcher parent, byte[] part) {
        this(part);
        texts = parent.texts;
        hook = parent.hook;
    }

    byte[] patch(String owner, String method) throws IOException {
        copy(8); // the magic number and the version
        copyConstants();
        addHook(owner, method);
        copy(6); // flags, this class and its superclass
        copy(2 * copyShort()); // interfaces
        copyMembers();
        copyMembers();
        copy(in.remaining());
        return bytes.toByteArray();
    }

    private void copyConstants() throws IOException {
        texts = new String[readShort()];
        require(texts.length + ADDED_CONSTANTS <= 0xffff, "too many constants");
        out.writeShort(texts.length + ADDED_CONSTANTS);
        for (int i = 1; i < texts.length; i++) {
            int tag = copyByte();
            switch (tag) {
                case 1: // Utf8
                    texts[i] = new String(copy(copyShort()), StandardCharsets.UTF_8);
                    break;
                case 5: case 6: // Long and Double take two places
                    copy(8);
                    i++;
                    break;
                case 7: case 8: case 16: case 19: case 20:
                    copy(2);
                    break;
                case 15:
                    copy(3);
                    break;
                case 3: case 4: case 9: case 10: case 11: case 12: case 17: case 18:
                    copy(4);
                    break;
                default:
                    throw new IOException("a constant of kind " + tag);
            }
        }
    }

    private void addHook(String owner, String method) throws IOException {
        int first = texts.length;
        for (String text : new String[] {owner, method, "(Ljava/lang/Object;)V"}) {
            out.writeByte(1); // Utf8
            out.writeUTF(text);
        }
        out.writeByte(7); // Class
        out.writeShort(first);
        out.writeByte(12); // NameAndType
        out.writeShort(first + 1);
        out.writeShort(first + 2);
        out.writeByte(10); // Methodref
        out.writeShort(first + 3);
        out.writeShort(first + 4);
        hook = first + 5;
    }

    /** Copies the fields or the methods. */
    private void copyMembers() throws IOException {
        for (int members = copyShort(); members > 0; members--) {
            int flags = copyShort();
            String name = texts[copyShort()];
            boolean wanted = (flags & ACC_STATIC) == 0 && (name.equals("read") || name.equals("write"));
            copy(2); // the descriptor
            for (int attributes = copyShort(); attributes > 0; attributes--) {
                String attribute = texts[copyShort()];
                byte[] content = read(in.getInt());
                writeSized(wanted && attribute.equals("Code") ? new Patcher(this, content).code() : content);
            }
        }
    }

    private byte[] code() throws IOException {
        out.writeShort(Math.max(readShort(), 1)); // the depth of the stack
        copy(2); // the number of variables
        int size = in.getInt();
        require(size + SHIFT <= 0xffff, "a method that is too long");
        out.writeInt(size + SHIFT);
        out.writeByte(0x2a); // aload_0
        out.writeByte(0xb8); // invokestatic
        out.writeShort(hook);
        copy(size);
        for (int handlers = copyShort(); handlers > 0; handlers--) {
            shiftShort(); // start
            shiftShort(); // end
            shiftShort(); // handler
            copy(2);
        }
        for (int attributes = copyShort(); attributes > 0; attributes--) {
            String attribute = texts[copyShort()];
            writeSized(new Patcher(this, read(in.getInt())).codeAttribute(attribute));
        }
        return bytes.toByteArray();
    }

    private byte[] codeAttribute(String name) throws IOException {
        int entries = copyShort();
        for (int i = 0; i < entries; i++) {
            if (name.equals("StackMapTable")) {
                // Each frame's offset counts from the one before.
                copyFrame(i == 0 ? SHIFT : 0);
            } else if (name.equals("LineNumberTable")) {
                shiftShort();
                copy(2);
            } else {
                require(Arrays.asList("LocalVariableTable", "LocalVariableTypeTable").contains(name), name);
                shiftShort();
                copy(8);
            }
        }
        return bytes.toByteArray();
    }

    /** Writes each frame in its long form, whose offset cannot overflow. */
    private void copyFrame(int shift) throws IOException {
        final int sameWithStack = 247;
        final int same = 251;
        final int full = 255;
        int kind = in.get() & 0xff;
        require(kind < 128 || kind >= sameWithStack, "a stack frame of kind " + kind);
        int offset = kind < 128 ? kind % 64 : readShort();
        if (kind < 128) {
            kind = kind < 64 ? same : sameWithStack;
        }
        out.writeByte(kind);
        out.writeShort(offset + shift);
        if (kind == sameWithStack) {
            copyTypes(1);
        } else if (kind == full) {
            copyTypes(copyShort());
            copyTypes(copyShort());
        } else if (kind > same) {
            copyTypes(kind - same);
        }
    }

    private void copyTypes(int count) throws IOException {
        for (int i = 0; i < count; i++) {
            int tag = copyByte();
            require(tag <= 8, "a type of kind " + tag);
            if (tag == 7) { // an object, by its class
                copy(2);
            } else if (tag == 8) { // an object under construction, by the offset of its "new"
                shiftShort();
            }
        }
    }

    private static void require(boolean condition, String otherwise) throws IOException {
        if (!condition) {
            throw new IOException(otherwise);
        }
    }

    private byte[] read(int size) {
        byte[] part = new byte[size];
        in.get(part);
        return part;
    }

    private int readShort() {
        return in.getShort() & 0xffff;
    }

    private byte[] copy(int size) throws IOException {
        byte[] part = read(size);
        out.write(part);
        return part;
    }

    private int copyByte() throws IOException {
        return copy(1)[0] & 0xff;
    }

    private int copyShort() throws IOException {
        int value = readShort();
        out.writeShort(value);
        return value;
    }

    private void shiftShort() throws IOException {
        out.writeShort(readShort() + SHIFT);
    }

    private void writeSized(byte[] content) throws IOException {
        out.writeInt(content.length);
        out.write(content);
    }
}
