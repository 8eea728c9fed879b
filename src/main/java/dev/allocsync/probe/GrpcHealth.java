package dev.allocsync.probe;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Optional;

/** The two messages of gRPC's health protocol, which have one field each. */
final class GrpcHealth {
    static final String SERVING = "SERVING";

    private static final List<String> STATES = List.of("UNKNOWN", SERVING, "NOT_SERVING", "SERVICE_UNKNOWN");
    private static final int SERVICE_FIELD = 1 << 3 | 2;
    private static final int STATUS_FIELD = 1 << 3;

    private GrpcHealth() {}

    static byte[] request(String service) {
        byte[] name = service.getBytes(UTF_8);
        ByteArrayOutputStream message = new ByteArrayOutputStream();
        if (name.length > 0) {
            message.write(SERVICE_FIELD);
            int length = name.length;
            for (; length > 0x7f; length >>>= 7) {
                message.write((length & 0x7f) | 0x80);
            }
            message.write(length);
            message.writeBytes(name);
        }
        return ByteBuffer.allocate(5 + message.size())
                .put((byte) 0)
                .putInt(message.size())
                .put(message.toByteArray())
                .array();
    }

    /** Empty unless the bytes are one uncompressed reply. Fields after the status are ignored. */
    static Optional<String> stateIn(byte[] framed) {
        ByteBuffer reply = ByteBuffer.wrap(framed);
        if (reply.remaining() < 5 || reply.get() != 0 || reply.getInt() != reply.remaining()) {
            return Optional.empty();
        }
        int state = reply.remaining() >= 2 && reply.get() == STATUS_FIELD ? reply.get() : 0;
        return Optional.of(STATES.get(state >= 0 && state < STATES.size() ? state : 0));
    }

    static String failure(int code) {
        return switch (code) {
            case 5 -> "the server does not know that service (NOT_FOUND)";
            case 12 -> "the server has no health service (UNIMPLEMENTED)";
            default -> "the call failed with gRPC status " + code;
        };
    }
}
