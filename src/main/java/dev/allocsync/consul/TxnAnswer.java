package dev.allocsync.consul;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.annotation.JsonAlias;
import com.fasterxml.jackson.annotation.JsonProperty;
import com.fasterxml.jackson.core.type.TypeReference;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Consul's answer to a transaction: a result for each {@code set}, or why all of it was rolled back. */
record TxnAnswer(List<Result> results, List<Refusal> errors) {
    static final TxnAnswer EMPTY = new TxnAnswer(List.of(), List.of());

    record Result(@Nullable Stored service, @Nullable Stored check) {}

    record Stored(
            @JsonProperty("ID") @JsonAlias("CheckID") String id,
            @Nullable Long modifyIndex) {}

    record Refusal(int opIndex, String what) {}

    TxnAnswer(@Nullable List<Result> results, @Nullable List<Refusal> errors) {
        this.results = requireNonNullElse(results, List.of());
        this.errors = requireNonNullElse(errors, List.of());
    }

    static TxnAnswer to(byte[] operations, ConsulClient client, Token token) throws ConsulFailure {
        return Json.read(client.put("/v1/txn", operations, token), new TypeReference<TxnAnswer>() {})
                .orElse(EMPTY);
    }

    void noteIn(Versions versions) {
        for (Result result : results) {
            Stored stored = result.service() != null ? result.service() : result.check();
            if (stored != null) {
                versions.note(stored.id(), stored.modifyIndex());
            }
        }
    }
}
