package dev.allocsync.probe;

import io.netty.buffer.ByteBuf;

/** Finds the end of an HTTP body that is thrown away, since a server may keep the connection open after it. */
final class BodyEnd {
    /** A line end, a chunk of size 0 and an empty line. If data ends a read like this, the probe only hangs up early. */
    private static final long LAST_CHUNK = 0x0d0a_30_0d0a_0d0aL;

    private static final int LAST_CHUNK_BYTES = 7;

    private final boolean hasLength;
    private long bytesLeft;

    /** The last bytes so far, which begin with the line end of the head. */
    private long tail = 0x0d0a;

    /** @param length -1 if the head gives none */
    BodyEnd(long length) {
        hasLength = length >= 0;
        bytesLeft = length;
    }

    /** Takes the next bytes, and says whether they are the last. */
    boolean isReachedWith(ByteBuf bytes) {
        if (hasLength) {
            bytesLeft -= bytes.readableBytes();
            return bytesLeft <= 0;
        }
        bytes.skipBytes(Math.max(0, bytes.readableBytes() - LAST_CHUNK_BYTES));
        while (bytes.isReadable()) {
            tail = ((tail << Byte.SIZE) | bytes.readUnsignedByte()) & ((1L << (LAST_CHUNK_BYTES * Byte.SIZE)) - 1);
        }
        return tail == LAST_CHUNK;
    }
}
