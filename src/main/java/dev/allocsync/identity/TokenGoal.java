package dev.allocsync.identity;

/**
 * What should become of one workload's tokens.
 *
 * @param isOptional whether the operator's token will do if the account does not exist, or does not consent
 */
record TokenGoal(Kind kind, String account, boolean isOptional) {
    enum Kind {
        /** Have a token for the account. */
        USE,
        /** End each token once no entry needs it. */
        RETIRE,
        /** Neither begin nor end one: the workload is being deregistered, or has not been heard of. */
        KEEP,
        /** End them all. */
        END
    }

    static TokenGoal of(Kind kind) {
        return new TokenGoal(kind, "", false);
    }
}
