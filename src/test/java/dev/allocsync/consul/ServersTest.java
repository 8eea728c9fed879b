package dev.allocsync.consul;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Ticker;
import com.google.common.net.InetAddresses;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.net.InetAddress;
import java.net.URI;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ServersTest {
    private final Map<String, List<InetAddress>> dns =
            new HashMap<>(Map.of("first.test", ips(1, 2), "second.test", ips(3)));
    private long now;
    private final Servers servers = new Servers(
            List.of(URI.create("http://first.test:8500"), URI.create("http://second.test:8500")),
            name -> dns.getOrDefault(name, List.of()),
            Runnable::run,
            new Ticker() {
                @Override
                public long read() {
                    now += Duration.ofMinutes(1).toNanos();
                    return now;
                }
            },
            new SimpleMeterRegistry());

    @Test
    void aNameStandsForAllItsAddresses() {
        assertThat(failOver(4)).isEqualTo(ips(1, 2, 3, 1));
    }

    @Test
    void theServersStayKnownWhileDnsIsAway() {
        assertThat(failOver(3)).isEqualTo(ips(1, 2, 3));

        dns.clear();

        assertThat(failOver(3)).isEqualTo(ips(1, 2, 3));
    }

    @Test
    void aServerThatTheNameNoLongerHasIsLeft() {
        assertThat(servers.current().ip()).isEqualTo(ips(1).get(0));

        dns.put("first.test", ips(4));

        assertThat(servers.current().ip()).isEqualTo(ips(4).get(0));
    }

    @Test
    void aNameThatDidNotResolveIsUsedOnceItDoes() {
        dns.clear();
        assertThat(servers.current().ip()).isNull();

        dns.put("first.test", ips(1));

        assertThat(servers.current().ip()).isEqualTo(ips(1).get(0));
    }

    /** The addresses that are tried while each of them fails. */
    private List<InetAddress> failOver(int times) {
        List<InetAddress> tried = new ArrayList<>();
        while (tried.size() < times) {
            Servers.Server server = servers.current();
            tried.add(server.ip());
            servers.leave(server, new ConsulFailure(ConsulFailure.Kind.UNREACHABLE, "refused"));
        }
        return tried;
    }

    private static List<InetAddress> ips(int... numbers) {
        return IntStream.of(numbers)
                .mapToObj(number -> InetAddresses.forString("127.0.0." + number))
                .toList();
    }
}
