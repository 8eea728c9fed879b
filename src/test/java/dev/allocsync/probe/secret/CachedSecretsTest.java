package dev.allocsync.probe.secret;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.allocsync.api.SecretKeyRef;
import dev.allocsync.model.Target;
import dev.allocsync.probe.Secrets;
import io.fabric8.kubernetes.api.model.Secret;
import io.fabric8.kubernetes.api.model.SecretBuilder;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Duration;
import java.util.Base64;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CachedSecretsTest {
    private static final SecretKeyRef REFERENCE = new SecretKeyRef("db", "key");
    private static final Target POD = new Target("127.0.0.1", 80, true);

    private final AtomicLong now = new AtomicLong();
    private final AtomicInteger reads = new AtomicInteger();
    private volatile Supplier<@Nullable Secret> api = () -> secret("checks", "", "key", "one");
    private final Secrets secrets = new CachedSecrets(
            (namespace, name) -> {
                reads.incrementAndGet();
                return api.get();
            },
            Duration.ofSeconds(30),
            now::get);

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            checks       | db.test              | key   | DB.test     | s3cret
            exec, checks | a.test, 127.0.1.0/24 | key   | 127.0.1.9   | s3cret
            checks       | 0:0:0:0:0:0:0:1      | key   | ::1         | s3cret
            checks       | ''                   | key   | 127.0.0.1   | may not be sent to 127.0.0.1; add that to its annotation allocsync.dev/hosts
            checks       | db.test              | key   | a.db.test   | may not be sent to a.db.test
            checks       | 127.0.0.0/8          | key   | localhost   | may not be sent to localhost
            checks       | db.test:80           | key   | db.test     | mistake in allocsync.dev/hosts: "db.test:80" is not a DNS name
            checks       | https://db.test      | key   | db.test     | mistake in allocsync.dev/hosts: "https://db.test" is not a CIDR
            checks       | db.test              | other | db.test     | has no key "key"
            exec         | db.test              | other | db.test     | annotate it with allocsync.dev/allow: checks
            """)
    void theSecretSaysWhereItsValueMayGo(String allow, String hosts, String key, String host, String answer) {
        api = () -> secret(allow, hosts, key, "s3cret\n");
        String given = ask(new Target(host, 80, false), false);
        assertThat(given).contains(answer).doesNotContain("\n");
        assertThat(given.contains("s3cret")).isEqualTo(answer.equals("s3cret"));
    }

    @Test
    void aValueThatWouldLeaveItsHeaderIsWithheld() {
        api = () -> secret("checks", "", "key", "s3cret\r\nHost: other");
        assertThat(ask(POD, false)).contains("must have one line of text").doesNotContain("s3cret");
    }

    @Test
    void aValueIsSharedUntilItIsOldOrRefused() {
        assertThat(ask(POD, false)).isEqualTo("one");
        api = () -> secret("checks", "", "key", "two");
        assertThat(ask(POD, true)).isEqualTo("one");
        assertThat(after(2)).isEqualTo("one");
        assertThat(reads).hasValue(1);

        assertThat(ask(POD, true)).isEqualTo("two");
        api = () -> null;
        assertThat(after(30)).isEqualTo("Secret \"db\" does not exist");
        api = () -> secret("checks", "", "key", "three");
        assertThat(after(1)).isEqualTo("three");
    }

    @Test
    void theLastValueOutlastsAnOutageButNotARefusal() {
        ask(POD, false);
        api = failing(503);
        assertThat(after(30)).isEqualTo("one");
        api = failing(403);
        assertThat(after(30)).contains("needs the right to get secrets in shop");
        api = failing(503);
        assertThat(after(30)).contains("cannot be read");
    }

    @Test
    void aSilentApiServerHoldsNoProbeUp() {
        ask(POD, false);
        CountDownLatch answers = new CountDownLatch(1);
        api = () -> {
            Uninterruptibles.awaitUninterruptibly(answers);
            return null;
        };
        assertThat(after(30)).isEqualTo("one");
        answers.countDown();
    }

    private String after(int seconds) {
        now.addAndGet(Duration.ofSeconds(seconds).toNanos());
        return ask(POD, false);
    }

    private String ask(Target target, boolean wasRefused) {
        Secrets.Answer answer =
                secrets.valueOf("shop", REFERENCE, target, wasRefused).join();
        return answer instanceof Secrets.Value value ? value.text() : ((Secrets.Withheld) answer).why();
    }

    private static Supplier<@Nullable Secret> failing(int code) {
        return () -> {
            throw new KubernetesClientException("failed", code, null);
        };
    }

    private static Secret secret(String allow, String hosts, String key, String value) {
        return new SecretBuilder()
                .withNewMetadata()
                .addToAnnotations("allocsync.dev/allow", allow)
                .addToAnnotations("allocsync.dev/hosts", hosts)
                .endMetadata()
                .addToData(key, Base64.getEncoder().encodeToString(value.getBytes(UTF_8)))
                .build();
    }
}
