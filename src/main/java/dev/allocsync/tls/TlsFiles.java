package dev.allocsync.tls;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.fabric8.kubernetes.client.internal.CertUtils;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.PrivateKey;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The PEM files of authorities and of a client certificate, as they last loaded. For one thread at a time. */
public final class TlsFiles {
    private static final Logger LOG = LoggerFactory.getLogger(TlsFiles.class);
    private static final char[] PASSWORD = "in memory only".toCharArray();

    private final String prefix;
    private final @Nullable Path caFile;
    private final @Nullable Path certFile;
    private final @Nullable Path keyFile;
    private List<String> texts = List.of();
    private String complaint = "";
    private List<X509Certificate> authorities = List.of();
    private KeyStore.@Nullable PrivateKeyEntry client;

    /**
     * @param prefix what the variables have before {@code _CACERT}, {@code _CLIENT_CERT} and {@code _CLIENT_KEY}
     * @throws IllegalArgumentException naming the variable whose file is of no use
     */
    public TlsFiles(String prefix, @Nullable Path caFile, @Nullable Path certFile, @Nullable Path keyFile) {
        this.prefix = prefix;
        this.caFile = caFile;
        this.certFile = certFile;
        this.keyFile = keyFile;
        loadIfChanged();
    }

    public List<X509Certificate> authorities() {
        return authorities;
    }

    public Optional<KeyStore.PrivateKeyEntry> client() {
        return Optional.ofNullable(client);
    }

    /** Says whether there are new files. If they are of no use, the last ones stay. */
    public boolean reload() {
        try {
            boolean changed = loadIfChanged();
            if (changed) {
                LOG.info("Using the new TLS files of {}_*", prefix);
            }
            complaint = "";
            return changed;
        } catch (IllegalArgumentException unusable) {
            String why = String.valueOf(unusable.getMessage());
            if (!why.equals(complaint)) {
                LOG.warn("Keeping the last TLS files: {}", why);
            }
            complaint = why;
            return false;
        }
    }

    private boolean loadIfChanged() {
        String ca = text("_CACERT", caFile);
        String cert = text("_CLIENT_CERT", certFile);
        String key = text("_CLIENT_KEY", keyFile);
        if (texts.equals(List.of(ca, cert, key))) {
            return false;
        }
        texts = List.of(ca, cert, key);
        List<X509Certificate> trusted = caFile == null ? List.of() : certificates("_CACERT", ca);
        client = certFile == null ? null : keyEntry(cert, key);
        authorities = trusted;
        return true;
    }

    private String text(String setting, @Nullable Path file) {
        try {
            return file == null ? "" : new String(Files.readAllBytes(file), UTF_8).replace("\uFEFF", "");
        } catch (IOException unreadable) {
            throw new IllegalArgumentException(prefix + setting + ": names no file that can be read", unreadable);
        }
    }

    private List<X509Certificate> certificates(String setting, String pem) {
        try {
            List<X509Certificate> found =
                    CertificateFactory.getInstance("X.509")
                            .generateCertificates(new ByteArrayInputStream(pem.getBytes(UTF_8)))
                            .stream()
                            .map(X509Certificate.class::cast)
                            .toList();
            if (found.isEmpty()) {
                throw new CertificateException("empty");
            }
            return found;
        } catch (CertificateException malformed) {
            throw new IllegalArgumentException(prefix + setting + ": the file holds no PEM certificate", malformed);
        }
    }

    /** The JDK reads PKCS #8 alone, and {@code consul tls cert create} writes another form. */
    private KeyStore.PrivateKeyEntry keyEntry(String cert, String key) {
        X509Certificate[] chain = certificates("_CLIENT_CERT", cert).toArray(X509Certificate[]::new);
        try {
            KeyStore store = CertUtils.createKeyStore(
                    new ByteArrayInputStream(cert.getBytes(UTF_8)),
                    new ByteArrayInputStream(
                            key.replaceAll("(?s)-----BEGIN (EC PARAMETERS|CERTIFICATE)-----.*?-----END \\1-----", "")
                                    .getBytes(UTF_8)),
                    chain[0].getPublicKey().getAlgorithm(),
                    PASSWORD,
                    null,
                    PASSWORD);
            String alias = requireNonNull(store.getCertificateAlias(chain[0]));
            return new KeyStore.PrivateKeyEntry((PrivateKey) store.getKey(alias, PASSWORD), chain);
        } catch (GeneralSecurityException | IOException | RuntimeException malformed) {
            throw new IllegalArgumentException(
                    prefix + "_CLIENT_KEY: the file holds no unencrypted PEM key for the certificate", malformed);
        }
    }
}
