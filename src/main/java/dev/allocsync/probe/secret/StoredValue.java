package dev.allocsync.probe.secret;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.CharMatcher;
import com.google.common.base.Utf8;
import dev.allocsync.api.SecretKeyRef;
import dev.allocsync.model.Feature;
import dev.allocsync.model.SecretConsent;
import dev.allocsync.model.Target;
import dev.allocsync.model.Text;
import dev.allocsync.probe.Secrets;
import io.fabric8.kubernetes.api.model.Secret;
import java.util.Base64;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** All that is kept of a Secret: one key's value and where it may go, or why checks cannot have it. */
record StoredValue(String secret, Secrets.Answer answer, Predicate<Target> allowed) {
    private static final int MOST_BYTES = 16 * 1024;
    private static final CharMatcher CONTROLS = CharMatcher.javaIsoControl().and(CharMatcher.isNot('\t'));

    /** @param secret null if it does not exist */
    static StoredValue of(SecretKeyRef reference, @Nullable Secret secret) {
        if (secret == null) {
            return withheld(reference, "does not exist");
        }
        // First, so that nothing is told of a Secret that has not consented.
        Map<String, String> annotations = secret.getMetadata().getAnnotations();
        if (!SecretConsent.isGivenBy(annotations)) {
            return withheld(
                    reference,
                    "does not allow checks; annotate it with " + Feature.CONSENT + ": " + SecretConsent.CHECKS);
        }
        String key = Text.quote(reference.key());
        String encoded = secret.getData().get(reference.key());
        if (encoded == null) {
            return withheld(reference, "has no key " + key);
        }
        byte[] bytes = Base64.getDecoder().decode(encoded);
        // A value from a file or from echo ends in a line break.
        String text = new String(bytes, UTF_8).strip();
        if (text.isEmpty() || bytes.length > MOST_BYTES || !Utf8.isWellFormed(bytes) || CONTROLS.matchesAnyOf(text)) {
            return withheld(reference, "must have one line of text, of at most 16 KiB, under the key " + key);
        }
        if (annotations.getOrDefault(SecretConsent.HOSTS, "").length() > MOST_BYTES) {
            return withheld(reference, "has more than 16 KiB in " + SecretConsent.HOSTS + "; use CIDRs");
        }
        try {
            return new StoredValue(reference.secret(), new Secrets.Value(text), SecretConsent.targetsOf(annotations));
        } catch (IllegalArgumentException malformed) {
            return withheld(
                    reference,
                    "has a mistake in " + SecretConsent.HOSTS + ": " + Text.cut(Text.causeOf(malformed), 200));
        }
    }

    static StoredValue withheld(SecretKeyRef reference, String why) {
        return new StoredValue(reference.secret(), refusal(reference.secret(), why), target -> true);
    }

    Secrets.Answer answerFor(Target target) {
        return allowed.test(target)
                ? answer
                : refusal(
                        secret,
                        "may not be sent to " + target.host() + "; add that to its annotation " + SecretConsent.HOSTS);
    }

    private static Secrets.Withheld refusal(String secret, String why) {
        return new Secrets.Withheld("Secret " + Text.quote(secret) + " " + why);
    }
}
