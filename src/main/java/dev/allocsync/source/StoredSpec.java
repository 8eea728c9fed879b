package dev.allocsync.source;

import dev.allocsync.api.ConsulWorkload;
import dev.allocsync.api.WorkloadSpec;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.Base64;
import java.util.Optional;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;

/**
 * The form in which a status keeps a spec: JSON, gzip and base64. That keeps a long list small, and the headers of checks
 * out of what people paste.
 */
public final class StoredSpec {
    /** More than the API server takes for a whole resource. */
    private static final int MAX_JSON = 4 * 1024 * 1024;

    private StoredSpec() {}

    public static String encode(WorkloadSpec spec) {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (OutputStream zipped = new GZIPOutputStream(bytes)) {
            ApiJson.MAPPER.writeValue(zipped, spec);
        } catch (IOException impossible) {
            throw new UncheckedIOException(impossible);
        }
        return Base64.getEncoder().encodeToString(bytes.toByteArray());
    }

    /** The applied spec that the workload's status has, or else its own. */
    public static WorkloadSpec appliedIn(ConsulWorkload workload) {
        return Optional.ofNullable(workload.getStatus().applied())
                .flatMap(applied -> decode(applied.spec()))
                .orElse(workload.getSpec());
    }

    /** Empty if the status was edited by hand. */
    public static Optional<WorkloadSpec> decode(String text) {
        try (InputStream json =
                new GZIPInputStream(new ByteArrayInputStream(Base64.getDecoder().decode(text)))) {
            return Optional.ofNullable(ApiJson.MAPPER.readValue(json.readNBytes(MAX_JSON), WorkloadSpec.class));
        } catch (IOException | IllegalArgumentException edited) {
            return Optional.empty();
        }
    }
}
