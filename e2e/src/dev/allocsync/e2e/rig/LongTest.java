package dev.allocsync.e2e.rig;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;

/** For a test that is too costly for each run on 2 cores. */
@Target(ElementType.METHOD)
@Retention(RetentionPolicy.RUNTIME)
@EnabledIfSystemProperty(named = LongTest.PROPERTY, matches = "true", disabledReason = "it runs with -De2e.long")
public @interface LongTest {
    String PROPERTY = "e2e.long";
}
