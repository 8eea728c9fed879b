package dev.allocsync.consul.catalog;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonAlias;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.core.type.TypeReference;
import dev.allocsync.consul.ConsulClient;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.Json;
import dev.allocsync.consul.Token;
import dev.allocsync.model.Entry;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Consul's answer to a transaction: a result for each {@code set}, or why all of it was rolled back. */
record TxnAnswer(List<Result> results, List<Refusal> errors) {
    static final TxnAnswer EMPTY = new TxnAnswer(List.of(), List.of());

    record Result(@Nullable Stored service, @Nullable Stored check) {}

    record Stored(@JsonProperty("ID") @JsonAlias("CheckID") String id, long modifyIndex) {}

    record Refusal(int opIndex, String what) {
        ConsulFailure toFailure(Token token) {
            return ConsulFailure.ofOperation(token.redact(what));
        }
    }

    TxnAnswer(@Nullable List<Result> results, @Nullable List<Refusal> errors) {
        this.results = requireNonNullElse(results, List.of());
        this.errors = requireNonNullElse(errors, List.of());
    }

    static TxnAnswer to(byte[] operations, ConsulClient client, Token token, boolean isFenced) throws ConsulFailure {
        return Json.read(client.transact(operations, token, isFenced), new TypeReference<TxnAnswer>() {})
                .orElse(EMPTY);
    }

    /** Sends the operations under the operator's token, and fails unless all were done. */
    static TxnAnswer toAllOf(List<Operation> operations, ConsulClient client) throws ConsulFailure {
        return toAllOf(operations, client, false);
    }

    static TxnAnswer toAllOf(List<Operation> operations, ConsulClient client, boolean isFenced) throws ConsulFailure {
        Token token = client.operatorToken();
        TxnAnswer answer = to(Json.write(operations), client, token, isFenced);
        if (!answer.errors.isEmpty()) {
            throw answer.errors.get(0).toFailure(token);
        }
        return answer;
    }

    /** Gives an entry the versions that the transaction left it with. Among ours, no check has the ID of a service. */
    UnaryOperator<Entry> versions() {
        Map<String, Long> byId = new HashMap<>();
        for (Result result : results) {
            Stored stored = result.service() != null ? result.service() : result.check();
            if (stored != null) {
                byId.put(stored.id(), stored.modifyIndex());
            }
        }
        return entry -> {
            List<Entry.CheckState> checks = new ArrayList<>(entry.checks());
            checks.replaceAll(check -> check.withVersion(byId.getOrDefault(check.id(), check.version())));
            return entry.withChecks(List.copyOf(checks)).withVersion(byId.getOrDefault(entry.id(), entry.version()));
        };
    }
}
