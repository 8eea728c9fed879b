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

    static Exchange of(Probe.Network probe) {
        if (probe instanceof Probe.Http http) {
            return HttpProbe.of(http);
        }
        if (probe instanceof Probe.Grpc grpc) {
            return GrpcProbe.of(grpc);
        }
        return new Connect(probe.target());
    }

    record Connect(Target target) implements Exchange {
        @Override
        public String label() {
            return "TCP connect " + target.authority();
        }

        @Override
        public void begin(Channel channel, Attempt attempt) {
            attempt.finish(Health.PASSING, "connected");
        }
    }
}
