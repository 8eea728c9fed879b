package dev.allocsync.controller.annotations;

/** The options of consul-k8s's catalog sync that decide which Services are registered, and under what names. */
public record SyncOptions(String prefix, boolean namespaceSuffix, boolean byDefault) {}
