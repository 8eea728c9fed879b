package dev.allocsync.cli.status;

import com.fasterxml.jackson.annotation.JsonValue;
import com.google.common.base.Ascii;
import dev.allocsync.model.CheckTargets;
import dev.allocsync.model.Hosts;
import dev.allocsync.model.Text;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.UnknownHostException;

/** Tries an instance's address once. Whoever may register a service chooses that address, so the check targets bound it. */
record TcpTrial(CheckTargets targets) {
    static final int AT_ONCE = 256;
    static final Result NONE = new Result(Outcome.UNTRIED, "");
    private static final int TIMEOUT_MILLIS = 3_000;

    enum Outcome {
        ANSWERS,
        DEAD,
        UNTRIED;

        @JsonValue
        String word() {
            return Ascii.toLowerCase(name());
        }
    }

    record Result(Outcome outcome, String cause) {}

    Result of(String host, int port) {
        if (port < 1 || port > 65535 || !Hosts.isValid(host)) {
            return new Result(Outcome.UNTRIED, "it has no address and port to try");
        }
        Result result = new Result(Outcome.UNTRIED, "its address is outside --check-targets");
        try {
            for (InetAddress address : InetAddress.getAllByName(host)) {
                if (result.outcome() != Outcome.ANSWERS && targets.allows(address)) {
                    result = connect(new InetSocketAddress(address, port));
                }
            }
        } catch (UnknownHostException unknown) {
            return new Result(Outcome.DEAD, "its name does not resolve");
        }
        return result;
    }

    private static Result connect(InetSocketAddress address) {
        try (Socket socket = new Socket()) {
            socket.connect(address, TIMEOUT_MILLIS);
            return new Result(Outcome.ANSWERS, "");
        } catch (IOException failure) {
            return new Result(Outcome.DEAD, "TCP connect: " + Text.causeOf(failure));
        }
    }
}
