package dev.allocsync.identity;

import static java.util.Comparator.comparing;

import dev.allocsync.consul.Acl;
import dev.allocsync.consul.ConsulFailure;
import dev.allocsync.consul.Token;
import dev.allocsync.model.Text;
import io.fabric8.kubernetes.client.KubernetesClientException;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Predicate;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The tokens of one workload: the one in use, and those that wait for their logout. A login adds to it from any thread;
 * the rest is for the workload's task.
 */
final class WorkloadTokens {
    private static final Logger LOG = LoggerFactory.getLogger(WorkloadTokens.class);

    private final TokenSecrets secrets;
    private final Acl acl;
    private final Predicate<Login> isUnused;
    private final List<HeldToken> held = new CopyOnWriteArrayList<>();

    private static final class HeldToken {
        final Login login;
        /** A token is not used before a restart could find it. */
        volatile boolean wasSaved;

        volatile boolean needsSaving;

        HeldToken(Login login, boolean saved) {
            this.login = login;
            wasSaved = saved;
            needsSaving = !saved;
        }
    }

    WorkloadTokens(TokenSecrets secrets, Acl acl, Predicate<Login> isUnused) {
        this.secrets = secrets;
        this.acl = acl;
        this.isUnused = isUnused;
    }

    void addSaved(Login login) {
        held.add(new HeldToken(login, true));
    }

    /** Saves it at once, since a token leaks if the process dies before that. */
    void addNew(Login login) {
        boolean saved = true;
        try {
            secrets.save(login);
        } catch (KubernetesClientException failure) {
            // Tidying tries again, and reports it.
            saved = false;
        }
        try {
            acl.awaitSpread(login.token());
        } catch (ConsulFailure failure) {
            // A token that is used too early is only replaced.
            LOG.debug("Cannot tell whether its token has spread: {}", failure.getMessage());
        }
        held.add(new HeldToken(login, saved));
    }

    boolean has(Token token) {
        return held.stream().anyMatch(one -> one.login.token().equals(token));
    }

    int size() {
        return held.size();
    }

    /** The newest that may be used, or may be once it is saved. */
    Optional<Login> newest(String account, String method) {
        return held.stream()
                .map(one -> one.login)
                .filter(login -> login.account().equals(account)
                        && login.method().equals(acl.qualified(method))
                        && login.token().isUsable())
                .max(comparing(Login::issuedAt));
    }

    boolean hasGoodOneLike(Login other) {
        return held.stream()
                .map(one -> one.login)
                .anyMatch(login -> login.account().equals(other.account())
                        && login.method().equals(other.method())
                        && login.token().isUsable()
                        && !login.isDueForRenewal(Instant.now()));
    }

    boolean wasSaved(Login login) {
        return held.stream().anyMatch(one -> one.login.equals(login) && one.wasSaved);
    }

    /** Whether a token lacks its Secret, which the next tidying then writes. */
    boolean noteMissing(Set<Token> saved) {
        List<HeldToken> missing =
                held.stream().filter(one -> !saved.contains(one.login.token())).toList();
        missing.forEach(one -> one.needsSaving = true);
        return !missing.isEmpty();
    }

    /**
     * Ends the tokens that nothing needs, and saves the rest. An agent syncs an entry with the token that registered it,
     * so a token stays for as long as an entry has its mark.
     *
     * @param inUse stays whether or not an entry needs it
     * @param confirmedEmpty the catalog lists nothing of the workload, and never will again
     * @return whether a token waits for entries to let go of it
     */
    boolean tidy(Optional<Login> inUse, boolean confirmedEmpty) throws IdentityFailure {
        boolean waits = false;
        for (HeldToken one : held) {
            Token token = one.login.token();
            boolean retired = !inUse.equals(Optional.of(one.login));

            if (token.isGone() || confirmedEmpty || (retired && isUnused.test(one.login))) {
                end(one);
            } else {
                waits |= retired;
                saveIfNeeded(one);
            }
        }
        return waits;
    }

    /** For the operator's stop. A token that was never saved was never used, so no entry depends on it. */
    void endUnsaved() {
        for (HeldToken one : held) {
            try {
                if (!one.wasSaved) {
                    end(one);
                }
            } catch (IdentityFailure failed) {
                LOG.warn("{}: {}", one.login.workload(), failed.getMessage());
            }
        }
    }

    private void saveIfNeeded(HeldToken one) throws IdentityFailure {
        try {
            if (one.needsSaving) {
                secrets.save(one.login);
                one.needsSaving = false;
                one.wasSaved = true;
            }
        } catch (KubernetesClientException failure) {
            throw secrets.failure("create", failure);
        }
    }

    private void end(HeldToken one) throws IdentityFailure {
        String account = Text.quote(one.login.account());
        try {
            if (!one.login.token().isGone()) {
                acl.logout(one.login.token());
                LOG.info("Logged out as {}", account);
            }
            secrets.delete(one.login);
        } catch (ConsulFailure failure) {
            throw IdentityFailure.of("log out as " + account, failure);
        } catch (KubernetesClientException failure) {
            throw secrets.failure("delete", failure);
        }
        held.remove(one);
    }
}
