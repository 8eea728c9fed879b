package dev.allocsync.controller;

import com.google.common.base.Strings;
import com.google.common.base.Throwables;
import dev.allocsync.model.Text;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.io.InterruptedIOException;

/** What the API server says of a request that failed. */
public final class Refusals {
    private Refusals() {}

    /** Its own message, without the URL and the dump that the client adds; else why there was no answer. */
    public static String causeOf(KubernetesClientException failure) {
        // At the root of a timeout is only the socket that was closed for it.
        if (Throwables.getCausalChain(failure).stream().anyMatch(InterruptedIOException.class::isInstance)) {
            return "no answer in time";
        }
        return failure.getStatus() == null
                ? Text.causeOf(failure)
                : Text.oneLine(Strings.nullToEmpty(failure.getStatus().getMessage()));
    }
}
