package dev.allocsync.cli.settings;

import java.util.Set;

/** A command that takes some of the settings as flags. */
public interface Configurable {
    Set<Setting> settings();
}
