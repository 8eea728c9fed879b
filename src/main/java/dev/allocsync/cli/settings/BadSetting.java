package dev.allocsync.cli.settings;

import static java.util.Objects.requireNonNull;

import java.util.function.Supplier;

/** Ends the command with exit code 2. The message starts with the setting's name. */
public final class BadSetting extends RuntimeException {
    private static final long serialVersionUID = 1;

    public BadSetting(Setting setting, String cause) {
        super(setting.variable() + " (" + setting.flag() + "): " + cause);
    }

    public BadSetting(String message) {
        super(message);
    }

    /** For code that names the setting in an {@link IllegalArgumentException}. */
    public static <T> T unless(Supplier<T> step) {
        try {
            return step.get();
        } catch (IllegalArgumentException bad) {
            throw new BadSetting(requireNonNull(bad.getMessage()));
        }
    }
}
