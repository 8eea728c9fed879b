package dev.allocsync.probe;

import com.google.common.primitives.Bytes;
import java.io.ByteArrayInputStream;
import java.io.InputStream;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.security.NoSuchProviderException;
import java.security.Provider;
import java.security.Security;
import java.security.cert.CRL;
import java.security.cert.CRLException;
import java.security.cert.CertPath;
import java.security.cert.Certificate;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.security.cert.CertificateFactorySpi;
import java.util.Arrays;
import java.util.Collection;
import java.util.HexFormat;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Lets {@code tlsSkipVerify} accept a certificate that the JDK refuses to parse, such as one without an issuer. The
 * JDK's TLS parses before it asks what to trust, and takes its parser from the security providers alone. This parser
 * puts such a certificate's key into an unsigned one, which is enough for a handshake and can never be verified.
 */
public final class LenientCertificates extends CertificateFactorySpi {
    private static final ThreadLocal<Boolean> IN_USE = ThreadLocal.withInitial(() -> false);
    private static final int VERSION_TAG = 0xa0;
    private static final int FIELDS_BEFORE_KEY = 5;

    // In DER: SHA-256 with RSA, CN=unreadable, and a validity that ended in 1970.
    private static final String ALGORITHM = "300d06092a864886f70d01010b0500";
    private static final String NAME = "30153113301106035504030c0a756e7265616461626c65";
    private static final String VALIDITY = "301e" + "170d3730303130313030303030305a".repeat(2);
    private static final byte[] BEFORE_KEY = HexFormat.of().parseHex("020101" + ALGORITHM + NAME + VALIDITY + NAME);
    private static final byte[] NO_SIGNATURE = HexFormat.of().parseHex(ALGORITHM + "03020000");

    private final CertificateFactory strict;

    public LenientCertificates() throws CertificateException, NoSuchProviderException {
        strict = CertificateFactory.getInstance("X.509", "SUN");
    }

    /** Other threads, and so the connections to Consul and Kubernetes, keep the JDK's parser. */
    static void useOnThisThread() {
        IN_USE.set(true);
        Provider provider = new Provider("allocsync-probes", "1", "Reads the key of any certificate") {
            @Override
            public @Nullable Service getService(String type, String algorithm) {
                return IN_USE.get() ? super.getService(type, algorithm) : null;
            }
        };
        provider.put("CertificateFactory.X.509", LenientCertificates.class.getName());
        Security.insertProviderAt(provider, 1);
    }

    @Override
    public Certificate engineGenerateCertificate(InputStream in) throws CertificateException {
        if (!(in instanceof ByteArrayInputStream bytes)) {
            return strict.generateCertificate(in);
        }
        bytes.mark(0);
        try {
            return strict.generateCertificate(bytes);
        } catch (CertificateException refused) {
            bytes.reset();
            try {
                byte[] unsigned = sequence(sequence(BEFORE_KEY, keyIn(bytes.readAllBytes())), NO_SIGNATURE);
                return strict.generateCertificate(new ByteArrayInputStream(unsigned));
            } catch (BufferUnderflowException | IllegalArgumentException notDer) {
                throw refused;
            }
        }
    }

    private static byte[] keyIn(byte[] certificate) {
        ByteBuffer der = ByteBuffer.wrap(certificate);
        enter(der);
        enter(der);
        boolean hasVersion = Byte.toUnsignedInt(der.duplicate().get()) == VERSION_TAG;
        for (int field = hasVersion ? -1 : 0; field < FIELDS_BEFORE_KEY; field++) {
            skip(der);
        }
        int start = der.position();
        skip(der);
        return Arrays.copyOfRange(certificate, start, der.position());
    }

    /** Reads a value's tag, and gives its length. */
    private static int enter(ByteBuffer der) {
        der.get();
        int first = der.get();
        int length = Math.max(first, 0);
        for (int more = first < 0 ? first & 0x7f : 0; more > 0; more--) {
            length = (length << 8) | Byte.toUnsignedInt(der.get());
        }
        return length;
    }

    private static void skip(ByteBuffer der) {
        int length = enter(der);
        der.position(der.position() + Math.max(length, 0));
    }

    private static byte[] sequence(byte[] first, byte[] second) {
        int length = first.length + second.length;
        byte[] head = length < 0x100
                ? new byte[] {0x30, (byte) 0x81, (byte) length}
                : new byte[] {0x30, (byte) 0x82, (byte) (length >> 8), (byte) length};
        return Bytes.concat(head, first, second);
    }

    @Override
    public Collection<? extends Certificate> engineGenerateCertificates(InputStream in) throws CertificateException {
        return strict.generateCertificates(in);
    }

    @Override
    public CertPath engineGenerateCertPath(List<? extends Certificate> certificates) throws CertificateException {
        return strict.generateCertPath(certificates);
    }

    @Override
    public CRL engineGenerateCRL(InputStream in) throws CRLException {
        return strict.generateCRL(in);
    }

    @Override
    public Collection<? extends CRL> engineGenerateCRLs(InputStream in) throws CRLException {
        return strict.generateCRLs(in);
    }
}
