package dev.allocsync.e2e.rig;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;

/** For a test that takes minutes on 2 cores, and combines what shorter tests cover one by one. */
@Target(ElementType.METHOD)
@Retention(RetentionPolicy.RUNTIME)
@EnabledIfSystemProperty(named = "e2e.long", matches = "true", disabledReason = "it runs with -De2e.long")
public @interface LongTest {}
