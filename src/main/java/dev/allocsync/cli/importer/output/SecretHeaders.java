package dev.allocsync.cli.importer.output;

import dev.allocsync.api.SecretKeyRef;
import dev.allocsync.model.Feature;
import dev.allocsync.model.SecretConsent;
import dev.allocsync.model.Text;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/**
 * Gives each credential in a check's headers a key in a Secret of its service. The user creates the Secrets: a value
 * only tells two credentials apart, and is never printed.
 */
public final class SecretHeaders {
    private static final String SUFFIX = "-checks";

    private final Map<String, Secret> secrets = new LinkedHashMap<>();

    private record Secret(Map<Map.Entry<String, List<String>>, String> keys, Set<String> taken, Set<String> hosts) {}

    /**
     * The check's {@code headerFrom}.
     *
     * @param host what the check probes; empty for a Pod
     * @param names those that it asks for there
     */
    public Map<String, SecretKeyRef> refer(
            String service, String host, List<String> names, Map<String, List<String>> credentials, Notes ofCheck) {
        String name = Names.legal(service, Names.LABEL_LENGTH - SUFFIX.length()) + SUFFIX;
        Map<String, SecretKeyRef> references = new TreeMap<>();
        credentials.forEach((header, values) -> {
            Secret secret = secrets.computeIfAbsent(
                    name, unused -> new Secret(new HashMap<>(), new HashSet<>(), new LinkedHashSet<>()));
            String key = secret.keys()
                    .computeIfAbsent(
                            Map.entry(header, values),
                            unused -> Names.claim(header, Names.LABEL_LENGTH, secret.taken()));
            if (!host.isEmpty()) {
                secret.hosts().add(host);
                secret.hosts().addAll(names);
            }
            references.put(header, new SecretKeyRef(name, key));
            ofCheck.add("the header " + Text.quote(header) + " now comes from the key " + Text.quote(key)
                    + " of the Secret " + Text.quote(name) + ", and the check follows no redirect");
        });
        return references;
    }

    public void noteHowToCreate(Notes notes) {
        secrets.forEach((name, secret) -> notes.in("Secret", name)
                .add(
                        "create it beside the workload, with each header's whole value under its key, and annotate it with "
                                + Feature.CONSENT + "=checks"
                                + (secret.hosts().isEmpty()
                                        ? ""
                                        : " and " + SecretConsent.HOSTS + "=" + String.join(",", secret.hosts()))
                                + "; that needs secrets in ALLOCSYNC_FEATURES"));
    }
}
