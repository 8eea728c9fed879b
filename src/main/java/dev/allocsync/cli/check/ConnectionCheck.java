package dev.allocsync.cli.check;

import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.ConsulSettings;
import dev.allocsync.consul.Inspection;
import dev.allocsync.consul.Token;
import java.util.Optional;

/** Whether Consul answers, and whether the way to it is safe. One request tells both. */
record ConnectionCheck(boolean isUsable, Finding address, Finding tls) {
    static final String FROM_OUTSIDE =
            "If only the cluster can reach Consul, run helm test, or set CONSUL_HTTP_ADDR to a kubectl port-forward";

    static ConnectionCheck of(ConsulSettings settings, Inspection consul) {
        try {
            return consul.leader().isEmpty()
                    ? new ConnectionCheck(
                            false,
                            Finding.failed(
                                    "Consul at " + settings.address() + " has no leader",
                                    "Bring a majority of its servers back"),
                            tlsOf(settings))
                    : new ConnectionCheck(
                            true, Finding.ok(settings.address() + " answers, and has a leader"), tlsOf(settings));
        } catch (ConsulFailure failure) {
            Optional<String> cure = cureOfTls(settings, failure);
            return cure.isPresent()
                    ? new ConnectionCheck(
                            false,
                            Finding.skipped("it needs TLS to work"),
                            Finding.failed(failure.getMessage(), cure.get()))
                    : new ConnectionCheck(
                            false,
                            Finding.failed(
                                    failure.getMessage(),
                                    "Mend CONSUL_HTTP_ADDR, the chart's consul.address",
                                    FROM_OUTSIDE),
                            Finding.skipped("Consul does not answer"));
        }
    }

    private static Optional<String> cureOfTls(ConsulSettings settings, ConsulFailure failure) {
        if (failure.says("HTTP request to an HTTPS server")) {
            return Optional.of("Start CONSUL_HTTP_ADDR with https://");
        }
        if (failure.says("unrecognized SSL message")) {
            return Optional.of("Give CONSUL_HTTP_ADDR Consul's HTTPS port, which is usually 8501");
        }
        // Under TLS 1.3 a server refuses a certificate after the handshake, and may hang up before its alert is read.
        boolean wasHungUpOn =
                !hasPlainAddress(settings) && (failure.says("Broken pipe") || failure.says("Connection reset"));
        if (wasHungUpOn || failure.says("bad_certificate") || failure.says("certificate_required")) {
            return Optional.of(
                    "Set CONSUL_CLIENT_CERT and CONSUL_CLIENT_KEY, the chart's consul.tls.clientSecret, to a certificate that Consul trusts");
        }
        if (failure.says("doesn't match")) {
            return Optional.of(
                    "Set CONSUL_TLS_SERVER_NAME, the chart's consul.tls.serverName, to a name of the certificate");
        }
        return failure.isAboutCertificate()
                ? Optional.of(
                        "Set CONSUL_CACERT, the chart's consul.tls.caSecret, to the authority of Consul's certificate")
                : Optional.empty();
    }

    private static boolean hasPlainAddress(ConsulSettings settings) {
        return settings.addresses().stream()
                .anyMatch(address -> address.getScheme().equals("http"));
    }

    private static Finding tlsOf(ConsulSettings settings) {
        if (hasPlainAddress(settings)) {
            return settings.token().equals(Token.ANONYMOUS) && settings.tokenFile() == null
                    ? Finding.ok("it is off")
                    : Finding.warning(
                            "it is off, so the token travels unencrypted", "Give CONSUL_HTTP_ADDR an https:// address");
        }
        return settings.tls().verify()
                ? Finding.ok("Consul's certificate is verified")
                : Finding.warning(
                        "Consul's certificate is not verified", "Set CONSUL_CACERT, and unset CONSUL_HTTP_SSL_VERIFY");
    }
}
