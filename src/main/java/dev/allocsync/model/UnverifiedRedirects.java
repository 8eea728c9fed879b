package dev.allocsync.model;

/**
 * On a plain HTTP check, {@code tlsSkipVerify} is no part of the ID, and an agent does not tell a check's definition. So
 * a sentence in the check's notes records it, and an edit of it shows as drift.
 */
public final class UnverifiedRedirects {
    private static final String SENTENCE = "After a redirect to https, the certificate is not verified.";

    private UnverifiedRedirects() {}

    public static String notesFor(Probe probe, String notes) {
        boolean applies = probe instanceof Probe.Http http
                && !http.tls().enabled()
                && http.tls().skipVerify();
        return applies ? withSentence(notes) : notes;
    }

    /** Whether the stored notes lack nothing but the sentence, as those do that an earlier release wrote. */
    public static boolean isAllThatDiffers(Check check, Entry.CheckState stored) {
        return check.notes().equals(withSentence(stored.notes()));
    }

    private static String withSentence(String notes) {
        return notes.isEmpty() ? SENTENCE : notes + " " + SENTENCE;
    }
}
