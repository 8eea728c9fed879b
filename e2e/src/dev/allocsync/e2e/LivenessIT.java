package dev.allocsync.e2e;

import static dev.allocsync.e2e.rig.Waiting.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.MoreCollectors;
import com.sun.jdi.Bootstrap;
import com.sun.jdi.ThreadReference;
import com.sun.jdi.VirtualMachine;
import com.sun.jdi.connect.AttachingConnector;
import com.sun.jdi.connect.Connector;
import dev.allocsync.e2e.rig.Consul;
import dev.allocsync.e2e.rig.EndToEnd;
import dev.allocsync.e2e.rig.Io;
import dev.allocsync.e2e.rig.Jar;
import dev.allocsync.e2e.rig.LongTest;
import dev.allocsync.e2e.rig.Mode;
import dev.allocsync.e2e.rig.Operator;
import dev.allocsync.e2e.rig.Ports;
import dev.allocsync.e2e.rig.Rig;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

class LivenessIT {
    /** A debugger stops one thread of each operator. Their Consul is down, which must not show. */
    @EndToEnd
    @LongTest
    void healthzFailsWhenALoopHangsAndOnlyThen(Rig rig) {
        Consul consul = rig.consul();
        Map<String, Operator> operators = new HashMap<>();
        List<ThreadReference> stopped = Stream.of("sync", "probe")
                .map(loop -> {
                    int port = Ports.free();
                    List<String> flags = new ArrayList<>(Jar.LEAN);
                    flags.add(
                            "-agentlib:jdwp=transport=dt_socket,server=y,suspend=n,quiet=y,address=127.0.0.1:" + port);
                    Operator operator = rig.stage(Mode.CATALOG)
                            .consul(consul)
                            .jvmFlags(flags)
                            .start()
                            .operator();
                    operator.awaitResyncs(0);
                    operators.put(loop, operator);
                    return threadNamed(loop, attach(port));
                })
                .toList();
        consul.stop();
        stopped.forEach(ThreadReference::suspend);

        operators.forEach((loop, operator) -> eventually(
                Duration.ofMinutes(3),
                () -> assertThat(operator.get("/healthz"))
                        .extracting(HttpResponse::statusCode, HttpResponse::body)
                        .containsExactly(503, "the " + loop + " loop has made no progress for a minute\n")));

        stopped.forEach(ThreadReference::resume);
        operators
                .values()
                .forEach(operator -> eventually(
                        () -> assertThat(operator.get("/healthz").statusCode()).isEqualTo(200)));
    }

    private static ThreadReference threadNamed(String prefix, VirtualMachine process) {
        return process.allThreads().stream()
                .filter(thread -> thread.name().startsWith(prefix))
                .collect(MoreCollectors.onlyElement());
    }

    private static VirtualMachine attach(int port) {
        AttachingConnector connector = Bootstrap.virtualMachineManager().attachingConnectors().stream()
                .filter(one -> one.transport().name().equals("dt_socket"))
                .collect(MoreCollectors.onlyElement());
        Map<String, Connector.Argument> arguments = connector.defaultArguments();
        arguments.get("hostname").setValue("127.0.0.1");
        arguments.get("port").setValue(Integer.toString(port));
        return Io.get(() -> connector.attach(arguments));
    }
}
