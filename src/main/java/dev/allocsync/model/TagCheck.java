package dev.allocsync.model;

/**
 * A check with {@code setsTag}. Consul never sees it, since there each check affects health.
 *
 * @param id has the form of a check's, and names its probe
 * @param field where the spec gives its tag
 */
public record TagCheck(String id, String name, String tag, Probe.Periodic probe, String field) {
    private static final String FIELD = ".setsTag";

    /** The {@link #field} of the check that the spec defines there. */
    public static String fieldOf(String checkField) {
        return checkField + FIELD;
    }

    public static boolean isField(String field) {
        return field.endsWith(FIELD);
    }

    /** The same probe without thresholds, so that its first result counts. */
    public Probe.Periodic decisiveProbe() {
        Schedule plain =
                new Schedule(probe.schedule().interval(), probe.schedule().timeout(), 0, 0, 0);
        Probe.ByProtocol<Probe.Periodic> onNetwork = new Probe.ByProtocol<>(
                tcp -> new Probe.Tcp(plain, tcp.target()),
                http -> http.withSchedule(plain),
                grpc -> new Probe.Grpc(plain, grpc.target(), grpc.tls(), grpc.service()));
        return probe.match(new Probe.ByKind<>(
                network -> network.match(onNetwork),
                script ->
                        new Probe.Script(plain, script.namespace(), script.pod(), script.container(), script.command()),
                secret -> new Probe.WithSecrets(secret.request().withSchedule(plain), secret.headers())));
    }
}
