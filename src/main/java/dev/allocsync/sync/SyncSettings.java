package dev.allocsync.sync;

import dev.allocsync.model.Install;
import java.time.Duration;

public record SyncSettings(Install install, Duration interval, Duration requestTimeout) {}
