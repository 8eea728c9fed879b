package dev.allocsync.probe;

import dev.allocsync.model.Health;
import dev.allocsync.model.Probe;
import dev.allocsync.model.Target;
import io.netty.channel.Channel;

/** What a probe says and expects on its connection. */
interface Exchange {
    /** Names the probe in its output. */
    String label();

    /** Adds handlers to a channel that has just connected, which then report to the attempt. */
    void begin(Channel channel, Attempt attempt);

    /** How much may be read from one connection before the result, TLS included. */
    int mostBytes();

    static Exchange of(Probe.Network probe, TlsClient tls) {
        return probe.match(new Probe.ByProtocol<>(
                tcp -> new Connect(tcp.target()), http -> new HttpProbe(http, tls), grpc -> new GrpcProbe(grpc, tls)));
    }

    record Connect(Target target) implements Exchange {
        @Override
        public String label() {
            return "TCP connect " + target.authority();
        }

        @Override
        public int mostBytes() {
            return 0;
        }

        @Override
        public void begin(Channel channel, Attempt attempt) {
            channel.config().setAutoRead(false);
            attempt.finishAndLinger(Health.PASSING, "connected");
            // Closed while it still reports the connection, a channel makes an exception with a stack trace.
            channel.eventLoop().execute(attempt::close);
        }
    }
}
